import { builder, enumOf } from '../../../graphql/builder.ts';
import { REVISION } from '../../versions/refs.ts';
import { PULL_REQUEST } from '../refs.ts';
import { deleteFlowBattery, setFlowBattery } from '../service/edits.ts';
import { type Battery, listBatteries } from '../service/read.ts';
import type { Need } from '../tables.ts';

const NeedKind = enumOf<Need['kind']>('FlowBatteryNeedKind', 'What a battery can need.', {
  CREDENTIAL: 'A stored credential.',
  SETTING: "One of the organization's settings.",
});

const NeedRef = builder.objectRef<Need>('FlowBatteryNeed').implement({
  description: 'Something without which a battery is not enforced.',
  fields: (t) => ({
    kind: t.expose('kind', { type: NeedKind, description: 'What it is.' }),
    name: t.exposeString('name', { description: "The credential's or the setting's name." }),
  }),
});

const Status = enumOf<Battery['status']>('FlowBatteryStatus', 'Where a battery stands in the active version.', {
  AVAILABLE: 'Not included.',
  ENFORCED: 'Included, and in force.',
  NOT_ENFORCED: 'Included, but lacking something. Its tools are refused meanwhile.',
});

const BatteryRef = builder.objectRef<Battery>('FlowBattery').implement({
  description: 'A set of flow rules that a policy includes as "batteries/NAME".',
  fields: (t) => ({
    name: t.exposeString('name', { description: 'Unique in the organization.' }),
    summary: t.exposeString('summary', { nullable: true, description: 'Its first comment line.' }),
    source: t.exposeString('source', { description: 'Its TOML.' }),
    shipped: t.exposeBoolean('shipped', { description: "False for the organization's own." }),
    status: t.expose('status', { type: Status, description: 'Whether it is in force.' }),
    pullRequestUrl: t.exposeString('pullRequestUrl', PULL_REQUEST),
    needs: t.expose('needs', { type: [NeedRef], description: 'All that it needs.' }),
    missing: t.expose('missing', { type: [NeedRef], description: 'What it needs and the organization lacks.' }),
  }),
});

builder.queryField('flowBatteries', (t) =>
  t.field({
    type: [BatteryRef],
    description: "The shipped batteries and the organization's own, by name.",
    resolve: (_, __, ctx) => listBatteries(ctx),
  }),
);

builder.mutationFields((t) => ({
  setFlowBattery: t.field({
    type: BatteryRef,
    description:
      'Adds or replaces a battery of your own. If the policy includes it, this makes a version, and is refused unless the policy still loads and passes its tests.',
    args: {
      name: t.arg.string({ required: true }),
      source: t.arg.string({ required: true }),
      note: t.arg.string(REVISION.note),
    },
    resolve: (_, args, ctx) => setFlowBattery(ctx, args),
  }),
  deleteFlowBattery: t.string({
    description: 'Deletes a battery of your own that the policy does not include, and returns its name.',
    args: { name: t.arg.string({ required: true }) },
    resolve: (_, { name }, ctx) => deleteFlowBattery(ctx, name),
  }),
}));
