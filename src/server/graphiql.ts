import type { GraphiQLOptions } from 'graphql-yoga';
import { TABS } from './graphiql-tabs.ts';

export const GRAPHIQL: GraphiQLOptions = {
  title: 'Checkrein',
  defaultTabs: TABS,
  defaultHeaders: '{ "Authorization": "Bearer YOUR_KEY" }',
  defaultEditorToolsVisibility: 'headers',
  // Over a WebSocket, GraphiQL would not send the key in its Headers pane.
  subscriptionsProtocol: 'SSE',
  shouldPersistHeaders: false,
  // A tab's drag offset makes it jump from under the pointer, so that clicks miss. The logo is the one slot for HTML.
  logo: '<style>.graphiql-tab { transform: none !important }</style>',
};
