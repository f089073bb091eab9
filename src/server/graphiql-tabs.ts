import { SCREENS } from './graphiql-screens.ts';

const SET_UP = `# Checkrein in four steps, one tab each. The
# tabs after them are the screens of a frontend.
#
# 1. Paste the admin key over YOUR_KEY, below. The
#    server printed it at its first start, and saved
#    it in its data folder: ~/.checkrein/admin-key.
#    Press play, and copy the agent's secret.

mutation SetUp {
  registerTools(
    tools: [
      { name: "search", workflow: "run_assistant" }
      { name: "refund", workflow: "apply_scenario" }
    ]
  ) { name }
  createAgent(input: { handle: "demo" }) {
    key { secret }
  }
  setAgentPermission(
    agentId: "demo"
    workflow: "apply_scenario"
    permission: { effect: DENY }
  ) { diff }
}
`;

const DECIDE = `# 2. Be the agent: paste its secret over YOUR_KEY.
#    Press play and choose Start. Paste the session's
#    id over SESSION_ID, and run Decide.

mutation Decide(
  $session: ID = "SESSION_ID"
) {
  checkMany(
    inputs: [
      { sessionId: $session, tool: "search" }
      { sessionId: $session, tool: "refund" }
    ]
  ) {
    toolName
    outcome
    reasons { code message }
  }
}

mutation Start {
  startSession(externalId: "tour") { id }
}
`;

const WATCH = `# 3. An agent hears of a stop as it happens. Paste its
#    secret over YOUR_KEY, and run this.
#
#    Leaving a tab ends its subscription, so open this
#    page in a second window for step 4.

subscription Watch {
  agentControl {
    mayRun
    reason
  }
}
`;

const STOP = `# 4. Paste the admin key over YOUR_KEY, and run Stop.
#    Watch turns to mayRun: false, and Decide answers
#    PAUSED until you run Resume.

mutation Stop {
  pauseAll(reason: "Trying the brake") { paused }
}

mutation Resume {
  resumeAll { paused }
}
`;

const GRID = `# The whole permissions screen in one query:
# ceilings, defaults, and agents by workflows.
# Paste the admin key over YOUR_KEY.

query Grid {
  permissions {
    number
    ceilings { workflow { key } when permission { ...Setting } }
    defaults { workflow { key name } permission { ...Setting } }
    rows(first: 50) {
      nodes {
        agent { handle status }
        tier
        disabledTools
        cells { workflow { key } source effective { ...Setting } }
      }
      pageInfo { hasNextPage endCursor }
    }
  }
}

fragment Setting on Permission {
  effect
  limit { max windowSeconds }
}
`;

export const TABS = [SET_UP, DECIDE, WATCH, STOP, GRID, ...SCREENS].map((query) => ({ query }));
