import { builder, enumOf } from '../../graphql/builder.ts';
import { ModelRef } from './refs.ts';
import { getModel, removeModel, setModel } from './service.ts';
import type { Provider } from './tables.ts';

const ProviderEnum = enumOf<Provider>('ModelProvider', "The protocol that a model's endpoint speaks.", {
  ANTHROPIC: "Anthropic's Messages API.",
  OPENAI_COMPATIBLE: 'Chat completions, as Ollama and many others serve them.',
});

const PROVIDER = { type: ProviderEnum, description: 'The protocol.' };
const NAME = { description: 'What the endpoint calls the model.' };

ModelRef.implement({
  description: 'The model behind the configuration agent and judged rules.',
  fields: (t) => ({
    provider: t.expose('provider', PROVIDER),
    name: t.exposeString('name', NAME),
    baseUrl: t.exposeString('baseUrl', { description: 'Where requests go.' }),
    hasKey: t.boolean({
      description: 'Whether a key is stored. Nothing returns it.',
      resolve: ({ sealedKey }) => sealedKey !== null,
    }),
    judgingTokensPerDay: t.expose('judgingTokensPerDay', {
      type: 'SafeInt',
      description: 'The most that judged rules may spend in a UTC day.',
    }),
    updatedAt: t.expose('updatedAt', { type: 'DateTime', description: 'When it was last set.' }),
  }),
});

const ModelInput = builder.inputType('SetModelInput', {
  description: "The organization's model.",
  fields: (t) => ({
    provider: t.field({ ...PROVIDER, required: true }),
    name: t.string({ ...NAME, required: true }),
    baseUrl: t.string({
      description: "Such as `http://localhost:11434/v1`. For ANTHROPIC it defaults to Anthropic's.",
    }),
    apiKey: t.string({ description: 'Left out, the stored key stays, unless `baseUrl` changes. Null removes it.' }),
    judgingTokensPerDay: t.field({ type: 'SafeInt', description: 'Left out, it stays; at first it is 1,000,000.' }),
  }),
});

builder.queryField('model', (t) =>
  t.field({
    type: ModelRef,
    nullable: true,
    description: "The organization's model, if one is set.",
    resolve: (_, __, ctx) => getModel(ctx),
  }),
);

builder.mutationFields((t) => ({
  setModel: t.field({
    type: ModelRef,
    description: 'Sets the model. It is sent what the configuration agent reads, and the calls that rules have judged.',
    args: { input: t.arg({ type: ModelInput, required: true }) },
    resolve: (_, { input }, ctx) => setModel(ctx, input),
  }),
  removeModel: t.boolean({
    description: 'Removes the model and its key, and says whether there was one. Judgements then fail.',
    resolve: (_, __, ctx) => removeModel(ctx),
  }),
}));
