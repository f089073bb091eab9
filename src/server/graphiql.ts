import type { GraphiQLOptions } from 'graphql-yoga';

export const GRAPHIQL: GraphiQLOptions = { title: 'Checkrein', subscriptionsProtocol: 'WS' };
