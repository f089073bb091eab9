import { builder, enumOf } from '../../graphql/builder.ts';
import { acceptGitHubCommit, connectGitHub, disconnectGitHub, getGitHubSync } from './service/connection.ts';
import { WEBHOOK_PATH } from './service/webhook.ts';
import type { Sync } from './tables.ts';

const API_URL = { description: "GitHub's REST API. For Enterprise Server, https://HOST/api/v3." };
const APP_ID = { description: "The GitHub App's client ID or app ID." };
const REPOSITORY = { description: 'OWNER/NAME.' };
const POLL = { description: 'How often GitHub is read when no webhook comes.' };

const Status = enumOf('GitHubSyncStatus', 'Whether GitHub can be reached.', {
  CONNECTING: 'The first attempt has not ended.',
  CONNECTED: 'The latest attempt succeeded.',
  FAILING: 'The latest attempt failed, and lastError says why.',
});

const Outcome = enumOf<NonNullable<Sync['outcome']>>('GitHubCommitOutcome', "What came of a branch's head.", {
  APPLIED: 'Its policy is in force.',
  REFUSED: 'Its policy is invalid or fails a test, as FlowPolicy.error says.',
  HELD: 'It changes a credential, or where one is sent, and waits for acceptGitHubCommit.',
});

const SyncRef = builder.objectRef<Sync>('GitHubSync').implement({
  description: 'The repository that the flow policy follows.',
  fields: (t) => ({
    status: t.field({
      type: Status,
      description: 'Whether it works.',
      resolve: ({ lastError, syncedAt }) => (lastError ? 'FAILING' : syncedAt ? 'CONNECTED' : 'CONNECTING'),
    }),
    lastError: t.exposeString('lastError', { nullable: true, description: 'Why the latest attempt failed.' }),
    syncedAt: t.expose('syncedAt', { type: 'DateTime', nullable: true, description: 'When one last succeeded.' }),
    apiUrl: t.exposeString('apiUrl', API_URL),
    appId: t.exposeString('appId', APP_ID),
    repository: t.exposeString('repository', REPOSITORY),
    branch: t.exposeString('branch', { nullable: true, description: 'Null until the default branch is known.' }),
    pollSeconds: t.exposeInt('pollSeconds', POLL),
    webhookPath: t.string({
      description: "With this server's address before it, the app's webhook URL.",
      resolve: ({ organizationId }) => `${WEBHOOK_PATH}?organization=${organizationId}`,
    }),
    commit: t.exposeString('commit', { nullable: true, description: "The branch's head, as last read." }),
    outcome: t.expose('outcome', { type: Outcome, nullable: true, description: 'What came of that commit.' }),
    heldFor: t.exposeString('heldFor', { nullable: true, description: 'Why that commit is held, if it is.' }),
  }),
});

const CreateInput = builder.inputType('NewGitHubRepositoryInput', {
  description: 'What a new repository needs.',
  fields: (t) => ({
    installSource: t.string({
      required: true,
      description: 'Where its workflow has npm install Checkrein from: a URL, or a package in a scope of yours.',
    }),
  }),
});

const ConnectInput = builder.inputType('ConnectGitHubInput', {
  description: 'A GitHub App, and a repository that it is installed on.',
  fields: (t) => ({
    apiUrl: t.string({ required: true, defaultValue: 'https://api.github.com', ...API_URL }),
    appId: t.string({ required: true, ...APP_ID }),
    privateKey: t.string({ required: true, description: "The text of the app's .pem file. Nothing returns it." }),
    webhookSecret: t.string({ required: true, description: 'At least 16 characters. Nothing returns it.' }),
    repository: t.string({ required: true, ...REPOSITORY }),
    branch: t.string({ description: "The branch to follow. Left out, the repository's default." }),
    pollSeconds: t.int({ required: true, defaultValue: 60, ...POLL }),
    create: t.field({ type: CreateInput, description: 'Creates the repository, as a private one of an organization.' }),
  }),
});

builder.queryField('gitHubSync', (t) =>
  t.field({
    type: SyncRef,
    nullable: true,
    description: 'Null while sync is off.',
    resolve: (_, __, ctx) => getGitHubSync(ctx),
  }),
);

builder.mutationFields((t) => ({
  connectGitHub: t.field({
    type: SyncRef,
    description: 'Switches sync on, in place of any earlier connection, and makes a first attempt. Check its status.',
    args: { input: t.arg({ type: ConnectInput, required: true }) },
    resolve: (_, { input }, ctx) => connectGitHub(ctx, input),
  }),
  disconnectGitHub: t.boolean({
    description: "Switches sync off and forgets the app's secrets. The policy stays. False if it was off.",
    resolve: (_, __, ctx) => disconnectGitHub(ctx),
  }),
  acceptGitHubCommit: t.boolean({
    description: 'Lets a held commit be tested and take effect. False, with no effect, if it is not the one held.',
    args: { commit: t.arg.string({ required: true }) },
    resolve: (_, { commit }, ctx) => acceptGitHubCommit(ctx, commit),
  }),
}));
