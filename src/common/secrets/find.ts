import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { SecretLintRuleContext as Context, SecretLintSourceCode as Source } from '@secretlint/types';

export interface Finding {
  kind: string;
  start: number;
  end: number;
}

/**
 * The preset's rules in use, each named for its kind. Its comment filter would let the text switch detection off,
 * and FORMS replaces the rules that miss real credentials or report more than the secret.
 */
const PRESET_KINDS = ['1password', 'anthropic', 'github', 'linear', 'npm', 'openai', 'shopify', 'slack'];

const presetRules = rules
  .map((rule) => ({ rule, kind: rule.meta.id.replace('@secretlint/secretlint-rule-', '') }))
  .filter(({ kind }) => PRESET_KINDS.includes(kind));

const PEM_GAP = String.raw`[\s"',>#]`;
const PRIVATE_KEY = [
  '-----BEGIN [A-Z ]{0,16}PRIVATE KEY(?: BLOCK)?-----',
  `${PEM_GAP}*(?:(?:Proc-Type|Version|Comment):[^]{0,200}?)?`,
  `[A-Za-z0-9+/=]{40,}(?:${PEM_GAP}+[A-Za-z0-9+/=]{16,})*`,
  `(?:(?:${PEM_GAP}+[A-Za-z0-9+/=]+){0,2}${PEM_GAP}*-----END [A-Z ]{1,40}-----)?`,
].join('');
const PLACEHOLDER = '[$<{*[]|(?:pass|password|secret|x+)@';
const PORT = String.raw`\d+[?#,;&]`;

/** The secret is a pattern's group if it has one, else its whole match. Each must run in linear time. */
const FORMS = [
  // The example in Amazon's documentation is no secret.
  ['aws', /\b(?!AKIAIOSFODNN7EXAMPLE)(?:A3T[A-Z\d]|AGPA|AIDA|AIPA|AKIA|ANPA|ANVA|AROA|ASIA)[A-Z\d]{16}\b/dg],
  ['aws', /secret_?access_?key[\s"']*(?::|=>?)[\s"']*([a-z\d/+]{40,})/dgi],
  ['checkrein', /crk_[\w-]{43,}/dg],
  ['google', /\bAIza[\w-]{35,}/dg],
  ['jwt', /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*/dg],
  ['private-key', new RegExp(PRIVATE_KEY, 'dg')],
  ['sendgrid', /\bSG\.[\w-]{22}\.[\w-]{43,}/dg],
  ['stripe', /\b[rs]k_live_[A-Za-z\d]{20,}/dg],
  [
    'url-password',
    new RegExp(String.raw`:/{2,16}[^\s:/"[]{0,256}:(?!${PLACEHOLDER}|${PORT})([^\s/"]{1,2048})@`, 'dgi'),
  ],
] as const;

/** An escape at any depth of nested JSON. A letter that begins a secret is not taken for part of one. */
const ESCAPE = /\\+(?:u[\da-fA-F]{4}|(?!npm_|rk_live_)[bfnrt/])?/g;
const NOT_ASCII = /[\u0080-\uffff]+/g;

/** Blanks, at the same offsets, what would hide the start of a secret: the "n" of `\n`, a BOM, a Chinese word. */
const legible = (text: string) =>
  text
    .replace(ESCAPE, (run) => (run.endsWith('/') ? '/' : ' ').repeat(run.length))
    .replace(NOT_ASCII, (run) => '~'.repeat(run.length));

/** Slack's rule stops before a part longer than it expects. */
const slackTail = (text: string, end: number) => text.slice(end, end + 256).search(/[^\w-]|$/);

/** The rules are run directly. Secretlint's core costs more than they do, and removes duplicates in quadratic time. */
async function findByPreset(content: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  const source = { content, filePath: 'text' } as Source;
  for (const { rule, kind } of presetRules) {
    const report: Context['report'] = ({ range: [start = 0, end = 0] }) =>
      void findings.push({ kind, start, end: kind === 'slack' ? end + slackTail(content, end) : end });
    const context = { report, createTranslator: () => () => {} } as unknown as Context;
    await rule.create(context, {}).file?.(source);
  }
  return findings;
}

/** The credentials in `text`, ordered by where they start. They may overlap. */
export async function findSecrets(text: string): Promise<Finding[]> {
  const content = legible(text);
  const findings = await findByPreset(content);
  for (const [kind, pattern] of FORMS) {
    for (let match = pattern.exec(content); match; match = pattern.exec(content)) {
      const [start, end] = match.indices?.[1] ?? [match.index, pattern.lastIndex];
      findings.push({ kind, start, end });
    }
  }
  return findings.sort((a, b) => a.start - b.start || b.end - a.end);
}

/** Scans many texts at once, and gives each its own findings. One that spans texts is cut to fit each. */
export async function findSecretsInEach(texts: readonly string[]): Promise<(Finding[] | undefined)[]> {
  const each = new Array<Finding[] | undefined>(texts.length);
  const after = (index: number) => (texts[index]?.length ?? 0) + 1;
  let first = 0;
  let firstOffset = 0;
  for (const { kind, start, end } of await findSecrets(texts.join('\n'))) {
    while (firstOffset + after(first) <= start) firstOffset += after(first++);
    for (let index = first, offset = firstOffset; offset < end; offset += after(index++)) {
      const findings = each[index] ?? [];
      findings.push({ kind, start: Math.max(start - offset, 0), end: end - offset });
      each[index] = findings;
    }
  }
  return each;
}
