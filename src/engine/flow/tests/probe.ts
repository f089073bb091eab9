import { z } from 'zod';
import type { Arguments } from '../../arguments.ts';
import { within } from '../annotation.ts';
import { assess, type Ruling } from '../judge.ts';
import { parseList } from '../lists.ts';
import { firstIssue } from '../load/files.ts';
import { requiresSchema } from '../load/schema.ts';
import { requiresOf } from '../load/terms.ts';
import { BLOCKED, type FlowPolicy } from '../policy.ts';
import { type Answers, Inquiry } from '../questions.ts';
import { attempt, Invalid } from '../source.ts';
import type { Trajectory } from '../state.ts';

const probeSchema = z.strictObject({ requires: requiresSchema });

function requirements({ directory, trustChain, vocabulary }: FlowPolicy, args: Arguments) {
  const { data, error } = probeSchema.safeParse(args);
  if (error) throw new Invalid(firstIssue(error).reason);
  const contains = data.requires.audience?.contains;
  const requires = requiresOf(data.requires, contains && parseList(directory, contains, 'none'));
  within('rank', trustChain, requires.trust ? [requires.trust] : []);
  within('mark', [BLOCKED, ...vocabulary.marks], requires.attention);
  within('effect', [...vocabulary.effects], [...requires.prior, ...requires.excluded]);
  return requires;
}

/** Judges `appa/do_something`: a call that needs what its argument says, and does nothing. */
export const judgeProbe = (policy: FlowPolicy, state: Trajectory, args: Arguments, answers: Answers) =>
  attempt(
    () => {
      const contract = { delta: {}, forwards: {}, effects: [], requires: requirements(policy, args) };
      return assess(policy, state, contract, new Inquiry(answers));
    },
    (reason): Ruling => ({ kind: 'cannot-run', reason }),
  );
