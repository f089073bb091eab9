import { ask, setModel, stepsOf, UNREACHED } from '../../kit/model.ts';
import { addServer } from '../../kit/upstream.ts';
import { yellAbout } from '../../kit/yells.ts';
import { ADMINS, type Cases, freshName } from '../scene.ts';

/** Its turn has ended, so it adds nothing more to the log. */
async function conversation({ admin }) {
  const id = await ask(admin, 'Hello');
  await stepsOf(admin, id);
  return id;
}

const server = ({ admin }) => addServer(admin, freshName(), { url: UNREACHED }, { allowDown: true });

const use = (text) => [ADMINS, 'assistant:use', (s) => setModel(s.admin, { baseUrl: UNREACHED }).then(() => text(s))];

export default {
  'Node.Conversation': use(conversation),
  'Query.conversation': use(async (s) => `conversation(id: "${await conversation(s)}") { id }`),
  'Query.conversations': use((s) => conversation(s).then(() => 'conversations { nodes { id } }')),
  'Mutation.askAssistant': use(() => 'askAssistant(message: "Hello") { id }'),
  'Mutation.improveCoverage': use(() => 'improveCoverage { id }'),
  'Mutation.proposeServerRules': use(async (s) => `proposeServerRules(serverId: "${(await server(s)).id}") { id }`),
  'Mutation.investigateYell': use(async (s) => `investigateYell(id: "${(await yellAbout(s.agent)).id}") { id }`),
  'Subscription.conversationProgress': use(
    async (s) => `conversationProgress(id: "${await conversation(s)}") { kind }`,
  ),
} satisfies Cases;
