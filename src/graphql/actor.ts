import type { Actor } from '../auth/caller.ts';
import { builder, enumOf } from './builder.ts';

const ActorKind = enumOf<Actor['kind']>('ActorKind', 'What sort of party acted.', {
  KEY: "An API key that is not an agent's.",
  USER: 'A person who signed in.',
  AGENT: 'An agent, with its own key.',
  RULE: 'A rule.',
  SYSTEM: 'The server, or its operator from the shell.',
});

export const ActorRef = builder.objectRef<Actor>('Actor').implement({
  description: 'Who did something.',
  fields: (t) => ({
    kind: t.expose('kind', { type: ActorKind, description: 'What sort of party it was.' }),
    id: t.exposeID('id', {
      nullable: true,
      description: "The key's, agent's or rule's id, or a person's subject claim.",
    }),
    name: t.exposeString('name', { description: 'Its name at the time.' }),
  }),
});
