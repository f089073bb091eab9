import { judgedRule, judgementsOf, setModel, UNREACHED } from '../../kit/model.ts';
import { type Cases, READERS } from '../scene.ts';

async function judgement({ admin, agent }) {
  await setModel(admin, { baseUrl: UNREACHED });
  const ruleId = await judgedRule(admin, 'ALERT');
  await agent.check('search');
  // It has ended before the logs are compared.
  await judgementsOf(admin, ruleId);
  return (await admin.run('{ judgements { nodes { id } } }')).nodes[0].id;
}

export default {
  'Node.Judgement': [READERS, 'interventions:read', judgement],
  'Query.judgements': [READERS, 'interventions:read', (s) => judgement(s).then(() => 'judgements { nodes { id } }')],
} satisfies Cases;
