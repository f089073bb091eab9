import { z } from 'zod';
import { badInput } from '../../common/errors.ts';
import { optional, text, timeZone, validate, wholeNumber } from '../../common/validate.ts';
import { fold, MAX_PHRASE_LENGTH, MAX_PHRASES } from '../../engine/conditions/phrases.ts';
import { EVERY_AGENT } from '../../engine/onboarding.ts';
import type { Measure } from '../../engine/rules.ts';
import type { RuleDraft } from './store.ts';

export const BLANK_RULE: RuleDraft = {
  name: '',
  category: 'ANOMALY_DETECTION',
  when: 'true',
  threshold: null,
  action: 'ALERT',
  severity: 'MEDIUM',
  cooldownSeconds: 300,
  appliesTo: [EVERY_AGENT],
  policyId: null,
  judged: false,
  enabled: true,
};

const phrase = text(MAX_PHRASE_LENGTH)
  .trim()
  .refine((given) => fold(given).trim() !== '', 'must not be empty')
  .refine((given) => !/[^\P{Cc}\t\r\n]/u.test(given), 'must not contain control characters');

const parametersSchema = z.object({
  limit: optional(z.number()),
  windowSeconds: optional(z.number()),
  timeZone: optional(timeZone),
  startHour: optional(wholeNumber(0, 23)),
  endHour: optional(wholeNumber(1, 24)),
  weekdays: optional(z.array(wholeNumber(1, 7)).min(1, 'must not be empty').max(7)),
  phrases: optional(z.array(phrase).min(1, 'must not be empty').max(MAX_PHRASES, `must be at most ${MAX_PHRASES}`)),
});

type Parameters = z.output<typeof parametersSchema>;

interface Template {
  description: string;
  parameters: (keyof Parameters)[];
  rule: Partial<RuleDraft> & Pick<RuleDraft, 'name'>;
  complete?(given: Parameters): Partial<RuleDraft>;
}

const counting = (measure: Measure, max: number, seconds: number): Pick<Template, 'parameters' | 'complete'> => ({
  parameters: ['limit', 'windowSeconds'],
  complete: ({ limit = max, windowSeconds = seconds }) => ({
    threshold: { measure, argument: null, max: limit, windowSeconds },
  }),
});

function outsideHours({ timeZone: zone, startHour = 9, endHour = 18, weekdays = [1, 2, 3, 4, 5] }: Parameters) {
  if (!zone) throw badInput('timeZone', 'is required, such as Europe/Berlin');
  const hour = `now.getHours(${JSON.stringify(zone)})`;
  // Hours that end before they start run through midnight.
  const hours = `${hour} >= ${startHour} ${startHour < endHour ? '&&' : '||'} ${hour} < ${endHour}`;
  const days = `now.getDayOfWeek(${JSON.stringify(zone)}) in [${weekdays.map((day) => day % 7).join(', ')}]`;
  return { when: `!(${days} && (${hours}))` };
}

function containingPhrases({ phrases }: Parameters) {
  if (!phrases) throw badInput('phrases', 'is required');
  return { when: `call.text.containsPhrase([${phrases.map((given) => JSON.stringify(given)).join(', ')}])` };
}

export const RULE_TEMPLATES = {
  EXCESSIVE_CALLS: {
    description: 'Pauses an agent that makes more than 100 calls in a minute.',
    rule: { name: 'Excessive calls', action: 'PAUSE_AGENT', severity: 'HIGH' },
    ...counting('COUNT', 100, 60),
  },
  ERROR_SPIKE: {
    description: 'Alerts when more than 10 calls fail in five minutes.',
    rule: { name: 'Error spike', when: 'result.failed' },
    ...counting('COUNT', 10, 300),
  },
  ABNORMAL_TOKEN_USE: {
    description: 'Alerts when an agent reports more than a million tokens in an hour.',
    rule: { name: 'Abnormal token use' },
    ...counting('TOKENS', 1_000_000, 3600),
  },
  SPEND: {
    description: 'Pauses an agent that reports more than 50 USD in a day.',
    rule: { name: 'Spend', action: 'PAUSE_AGENT', severity: 'HIGH' },
    ...counting('COST_USD', 50, 86_400),
  },
  OUTSIDE_WORKING_HOURS: {
    description: 'Alerts on a call outside 9:00 to 18:00, Monday to Friday, in a time zone that you give.',
    rule: { name: 'Activity outside working hours', severity: 'LOW', cooldownSeconds: 3600 },
    parameters: ['timeZone', 'startHour', 'endHour', 'weekdays'],
    complete: outsideHours,
  },
  CREDENTIAL_EXPOSURE: {
    description: 'Refuses a call with a credential in its arguments. On in a new organization.',
    rule: {
      name: 'Credential exposure',
      category: 'SECURITY',
      when: 'size(call.secrets) > 0',
      action: 'DENY_CALL',
      severity: 'HIGH',
    },
    parameters: [],
  },
  REPEATED_REFUSALS: {
    description: 'Alerts when more than 10 calls are denied in five minutes.',
    rule: { name: 'Repeated refused calls', category: 'SECURITY', when: 'decision.outcome == "DENY"' },
    ...counting('COUNT', 10, 300),
  },
  FORBIDDEN_PHRASES: {
    description: 'Refuses a call whose text has one of the phrases that you give, in any letter case.',
    rule: { name: 'Forbidden phrases', category: 'COMMUNICATION', action: 'DENY_CALL' },
    parameters: ['phrases'],
    complete: containingPhrases,
  },
} satisfies Record<string, Template>;

export type TemplateKey = keyof typeof RULE_TEMPLATES;

export function draftFromTemplate(key: TemplateKey, input: unknown = {}): RuleDraft {
  const template: Template = RULE_TEMPLATES[key];
  const given = validate(parametersSchema, input);
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && !template.parameters.some((taken) => taken === name))
      throw badInput(name, `is not a parameter of ${key}`);
  }
  return { ...BLANK_RULE, ...template.rule, ...template.complete?.(given) };
}
