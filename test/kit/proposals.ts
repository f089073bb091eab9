const PREVIEW = `replayed flipped erased externals masked firings { name today draft }
  flips { agent { handle } toolName from to count examples { decisionId reasons { code } } }`;

const ASSESSMENT = `valid faults { path message } diff tests { name passed failure } preview { ${PREVIEW} }`;

export const assess = (admin, draft, since?) =>
  admin.run(
    `mutation($draft: JSON!, $since: DateTime) { assessDraft(draft: $draft, since: $since) { ${ASSESSMENT} } }`,
    { draft, since },
  );

export const propose = (admin, draft, title = 'A change') =>
  admin.run(
    `mutation($title: String!, $draft: JSON!) { createProposal(title: $title, draft: $draft) { id status requiredScopes assessment { ${ASSESSMENT} } } }`,
    { title, draft },
  );

/** `verb` is approve or reject. */
export const answerProposal = (admin, verb, { id }, comment?) =>
  admin.run(
    `mutation($id: ID!, $comment: String) { ${verb}Proposal(id: $id, comment: $comment) { status comment answeredBy { name } } }`,
    { id, comment },
  );
