import type { GraphiQLOptions } from 'graphql-yoga';
import { TABS } from './graphiql-tabs.ts';

const STYLE = `
  /* A tab's drag offset makes it jump from under the pointer, so that clicks miss. */
  .graphiql-tab { transform: none !important }
  /* Tabs that don't fit would be out of sight, with no scrollbar. */
  .graphiql-tabs { flex-wrap: wrap; row-gap: 2px }
  .graphiql-container .graphiql-session-header { height: auto }
`;

export const GRAPHIQL: GraphiQLOptions = {
  title: 'Checkrein',
  defaultTabs: TABS,
  defaultHeaders: '{ "Authorization": "Bearer YOUR_KEY" }',
  defaultEditorToolsVisibility: 'headers',
  // Over a WebSocket, GraphiQL would not send the key in its Headers pane.
  subscriptionsProtocol: 'SSE',
  shouldPersistHeaders: false,
  // The logo is the one slot for HTML.
  logo: `<style>${STYLE}</style>`,
};
