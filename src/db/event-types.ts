export const EVENT_TYPES = {
  ORGANIZATION_CREATED: 'The organization was created.',
  ORGANIZATION_UPDATED: "The organization's name or settings changed.",
  API_KEY_CREATED: 'A key was issued.',
  API_KEY_REVOKED: 'A key was revoked.',
  AGENT_CREATED: 'An agent was created.',
  AGENT_UPDATED: 'An agent was renamed, or its trial began or ended.',
  AGENT_RETIRED: 'An agent was retired.',
  SESSION_STARTED: 'An agent started a session.',
  SESSION_ENDED: 'A session was ended, other than by a kill or a retirement.',
  TOOL_ADDED: 'A tool was registered, or first called.',
  TOOL_UPDATED: "A tool's description changed, or it was adopted.",
  TOOL_DISMISSED: 'A tool that was never adopted was taken off the list.',
  PERMISSIONS_CHANGED: 'The permission grid has a new version.',
  INTERVENTION: 'Someone or something intervened.',
} as const;

export type EventType = keyof typeof EVENT_TYPES;
