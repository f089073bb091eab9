export const YELL = 'id message toolName decision { id } agent { id } resolvedAt resolvedBy { name } comment';

export const yell = (agent, decisionId, message = 'Why was this refused?') =>
  agent.run(
    `mutation($decisionId: ID!, $message: String!) { yell(decisionId: $decisionId, message: $message) { ${YELL} } }`,
    {
      decisionId,
      message,
    },
  );

/** The id of a fresh refusal. */
export const refused = async (agent) => (await agent.check('unheard_of')).id;

export const yellAbout = async (agent, message?) => yell(agent, await refused(agent), message);
