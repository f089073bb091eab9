import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSchema, parse, validate } from 'graphql';
import { describe, expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..');
const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith('.md'),
);
const FENCED = /^ *```(\w*).*\n([\s\S]*?)^ *```/gm;

const read = (path) => readFileSync(join(ROOT, path), 'utf8').replaceAll('\r\n', '\n');
const prose = (page) => read(page).replace(FENCED, '');
const schema = buildSchema(read('schema/schema.graphql'));

const operations = (page) =>
  [...read(page).matchAll(FENCED)].filter(([, language]) => language === 'graphql').map(([, , text]) => text);

const anchors = (page) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

/** The page's relative links, each with its file's path from the root. */
const links = (page) =>
  [...prose(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));

describe.each(PAGES)('%s', (page) => {
  test('its GraphQL is valid', () => {
    for (const text of operations(page)) expect(validate(schema, parse(text)).map(String), text).toEqual([]);
  });

  test('its links lead to a file, and to a heading in it', () => {
    const leads = ({ file, anchor }) => existsSync(join(ROOT, file)) && (!anchor || anchors(file).includes(anchor));
    expect(links(page).filter((link) => !leads(link))).toEqual([]);
  });
});

test('no GraphQL block is passed over', () => {
  expect(PAGES.flatMap(operations)).toHaveLength(
    PAGES.map(read)
      .join('')
      .match(/```graphql/g).length,
  );
});

test('the README links to every page', () => {
  expect(['README.md', ...links('README.md').map(({ file }) => file)]).toEqual(expect.arrayContaining(PAGES));
});

test.each([
  ['Gate', 'docs/permissions.md'],
  ['ReasonCode', 'docs/permissions.md'],
])('every %s is in %s', (type, page) => {
  const names = schema
    .getType(type)
    .getValues()
    .map(({ name }) => name);
  expect(names.filter((name) => !read(page).includes(`\`${name}\``))).toEqual([]);
});
