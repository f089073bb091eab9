const screen = (about: string, query: string) => `# ${about}
# Paste the admin key, or a viewer's, over YOUR_KEY.

${query}
`;

const OVERVIEW = `query Overview {
  overview {
    pauseAll { paused reason changedAt changedBy { name } }
    agents { total active paused killed retired }
    policies { total mandatory recommended informational }
    onboarding { notStarted inProgress completed needsRenewal }
    pendingApprovals(first: 5) {
      totalCount
      nodes { id agent { handle } toolName expiresAt }
    }
    recentInterventions(first: 5) {
      nodes { createdAt action severity agent { handle } reason }
    }
  }
}`;

const FLEET = `query Fleet($search: String, $after: String) {
  agents(search: $search, first: 50, after: $after) {
    totalCount
    nodes {
      id handle name status tier trialUntil lastSeenAt
      control { mayRun reason }
      onboarding { status }
      activity { calls refusals errors tokens costUsd }
      budgets { workflow { key } used remaining nextFreeAt }
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

const APPROVALS = `query Approvals($after: String) {
  approvals(status: PENDING, first: 50, after: $after) {
    totalCount
    nodes {
      id createdAt expiresAt
      agent { handle }
      toolName argumentsText
      reasons { message }
    }
    pageInfo { hasNextPage endCursor }
  }
  grants(active: true) {
    nodes { id agent { handle } toolName expiresAt reason }
  }
}`;

const POLICIES = `query Policies($search: String, $after: String) {
  policies(search: $search, first: 20, after: $after) {
    totalCount
    nodes {
      id template
      current {
        name category enforcement priority appliesTo
        content
      }
      versions(first: 3) {
        nodes { number createdAt author { name } note diff }
      }
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

const ONBOARDING = `query Onboarding($asOf: DateTime, $after: String) {
  complianceReport(asOf: $asOf, first: 20, after: $after) {
    nodes {
      agent { handle onboarding { status forced } }
      compliant
      policies {
        version { name number enforcement }
        outstanding
        acknowledgement { createdAt forced reason }
      }
    }
    pageInfo { hasNextPage endCursor }
  }
  stale: onboardings(status: NEEDS_RENEWAL, first: 20) {
    totalCount
    nodes { agent { handle } changes { version { name } diff } }
  }
}`;

const MEMORY = `query Memory($agent: ID = "demo", $search: String) {
  agent(id: $agent) {
    memories(filter: { search: $search }, first: 20) {
      totalCount
      nodes {
        id category importance source content
        confidence reliability expiresAt
      }
    }
    context(query: $search, maxCharacters: 16000) {
      text
      omittedMemories
      omittedPolicies { name }
    }
  }
}`;

const DECISIONS = `query Decisions($outcome: Outcome, $after: String) {
  decisions(outcome: $outcome, first: 50, after: $after) {
    nodes {
      id createdAt
      agent { handle }
      toolName arguments outcome wouldHaveBeen
      reasons { code message }
      approval { status answeredBy { name } }
      result { status tokens costUsd }
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

const AUDIT = `query Audit($types: [EventType!], $after: String) {
  events(types: $types, first: 50, after: $after) {
    nodes {
      sequence createdAt type
      actor { kind name }
      agent { handle }
      subjectId before after hash
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

/** One query for each screen of a frontend. */
export const SCREENS = [
  screen('The front page: what needs attention now.', OVERVIEW),
  screen('Every agent, with its state, activity and budgets.', FLEET),
  screen('The inbox of held calls, and the grants in force.', APPROVALS),
  screen('The written policies, with their latest edits.', POLICIES),
  screen('Who acknowledged what, and who has to renew.', ONBOARDING),
  screen("One agent's memories, and the prompt that it gets.", MEMORY),
  screen('The decision log, newest first.', DECISIONS),
  screen('The audit log: every change, newest first.', AUDIT),
];
