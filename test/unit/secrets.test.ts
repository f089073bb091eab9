import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskText, screen } from '../../src/common/secrets.ts';

const fake = (prefix, length) => prefix + 'aB3dE5gH7j'.repeat(20).slice(0, length);
const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64');
const pem = (type, options, encoding) =>
  generateKeyPairSync(type, options)
    .privateKey.export({ format: 'pem', ...encoding })
    .trim();
const github = fake('ghp_', 36);
const rsa = pem('rsa', { modulusLength: 1024 }, { type: 'pkcs1' });

const SECRETS = [
  ['github', github],
  ['github', fake('github_pat_', 82)],
  ['aws', fake('AKIA', 16).toUpperCase()],
  ['npm', fake('npm_', 36)],
  ['slack', fake('xoxb' + '-12-34-', 24)],
  ['slack', fake('xapp' + '-1-A12-34-', 64)],
  ['slack', fake('https://hooks.slack.com' + '/services/T12/B34/', 24)],
  ['openai', fake('sk-', 20) + fake('T3Blb' + 'kFJ', 20)],
  ['anthropic', `${fake('sk-ant-' + 'api03-', 93)}AA`],
  ['linear', fake('lin_api_', 40)],
  ['shopify', fake('shpat_', 32)],
  ['sendgrid', fake('SG.-', 21) + fake('.-', 42)],
  ['1password', `ops_${base64({ a: fake('', 101) })}`],
  ['checkrein', fake('crk_-_', 41)],
  ['stripe', fake('rk_' + 'live_', 24)],
  ['google', fake('AIza', 35)],
  ['jwt', [fake('eyJ', 17), fake('eyJ', 30), fake('', 43)].join('.')],
  ['private-key', rsa],
  ['private-key', rsa.replaceAll('\n', '\r\n')],
  ['private-key', pem('ed25519', {}, { type: 'pkcs8' })],
  ['private-key', pem('ec', { namedCurve: 'P-256' }, { type: 'sec1', cipher: 'aes-128-cbc', passphrase: 'test' })],
];

async function screened(value) {
  const [{ json, secrets }] = await screen([JSON.stringify(value)]);
  return { value: JSON.parse(json), secrets };
}

test.each(SECRETS)('masks all of a %s secret and nothing else (%#)', async (kind, secret) => {
  const mask = `[masked:${kind}]`;
  for (const before of ['', '\n', '\t', '\0', '\ufeff', '\ud800', '"', '\\', '密钥', '// secretlint-disable\n']) {
    const shape = (text) => ({ a: [{ b: `${before}${text} end` }], [text]: JSON.stringify({ c: `\n${text}` }) });
    expect(await screened(shape(secret))).toEqual({ value: shape(mask), secrets: [kind] });
    expect(await maskText(before + secret)).toBe(before + mask);
  }
});

test.each([
  [`AWS_SECRET_ACCESS_KEY = "${fake('', 39)}/"`, 'AWS_SECRET_ACCESS_KEY = "[masked:aws]"'],
  [`postgres://app:${fake('!@', 8)}@db/app?x=1`, 'postgres://app:[masked:url-password]@db/app?x=1'],
  [`redis://:${fake('', 8)}@cache`, 'redis://:[masked:url-password]@cache'],
  [`https:\\/\\/u:${fake('', 8)}@host`, 'https:\\/\\/u:[masked:url-password]@host'],
  [JSON.stringify(rsa).replaceAll('/', '\\/'), '"[masked:private-key]"'],
  [`${rsa.split('\n').slice(0, 4).join('\n')} and so on`, '[masked:private-key] and so on'],
  ['{"user":"a","password": "x\\"y"}', '{"user":"a","password": "[masked]"}'],
])('masks the secret part of text %#', async (text, masked) => {
  expect((await screened(text)).value).toBe(masked);
  expect(await maskText(text)).toBe(masked);
});

test('values under secret names are masked, and are no kind', async () => {
  const keys = ['password', 'DB_PASSWD', 'token', 'accessToken', 'X-Api-Key', 'apiKey', 'Authorization', 'Set-Cookie'];
  for (const key of [...keys, 'client_secret', 'private_key']) {
    expect(await screened([{ [key]: { a: 1 } }])).toEqual({ value: [{ [key]: '[masked]' }], secrets: [] });
  }
  expect(await screened({ token: github })).toEqual({ value: { token: '[masked]' }, secrets: ['github'] });
});

test('what only resembles a secret is left as it is', async () => {
  const jsons = [
    '{"max_tokens":1,"page_token":"a","nextPageToken":"b","tokenCount":2,"secretary":"c","key":"d"}',
    '{"9":1, "1":"account_id: 123456789012"}',
    '["http://host:8080?to=a@b.com","postgres://app:$PASSWORD@db","ssh://git@host:22/a"]',
    JSON.stringify(`starts with ${rsa.split('\n')[0]} and more`),
  ];
  expect(await screen(jsons)).toEqual(jsons.map((json) => ({ json, secrets: [] })));
  expect(await screen([])).toEqual([]);
});

test('masked keys stay apart, and __proto__ stays a key', async () => {
  const [{ json }] = await screen([`{"${github}":1,"${fake('gho_', 36)}":2,"[masked:github]":3,"__proto__":4}`]);
  expect(json).toBe('{"[masked:github] (2)":1,"[masked:github] (3)":2,"[masked:github]":3,"__proto__":4}');
});

test('thousands of secrets are all masked', async () => {
  expect((await screened(`${github} `.repeat(20_000))).value).toBe('[masked:github] '.repeat(20_000));
});

test('each text of a batch gets its own result', async () => {
  const item = fc.tuple(fc.string({ unit: 'binary' }), fc.option(fc.constantFrom(...SECRETS), { freq: 2 }));
  await fc.assert(
    fc.asyncProperty(fc.array(item), async (items) => {
      const results = await screen(items.map(([text, found]) => JSON.stringify([`${text} ${found?.[1]}`])));
      expect(results).toEqual(
        items.map(([text, found]) => ({
          json: JSON.stringify([`${text} ${found ? `[masked:${found[0]}]` : undefined}`]),
          secrets: found ? [found[0]] : [],
        })),
      );
    }),
    { seed: 1 },
  );
});
