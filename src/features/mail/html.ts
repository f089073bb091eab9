import { compile, type FormatCallback } from 'html-to-text';

/** Parsing takes time quadratic in the tags left open. */
const MAX_TAGS = 20_000;
const TOO_DEEP = '[nested too deeply]';

// The library's own formats for these go over their content again at each level of nesting, which takes seconds.

const quote: FormatCallback = ({ children }, walk, builder) => {
  builder.openBlock();
  builder.addInline('[quote]');
  builder.addLineBreak();
  walk(children, builder);
  builder.addLineBreak();
  builder.addInline('[end of quote]');
  builder.closeBlock();
};

const list: FormatCallback = ({ name, attribs, children }, walk, builder) => {
  let number = Number.parseInt(attribs.start, 10) || 1;
  builder.openBlock();
  for (const child of children) {
    builder.openBlock();
    if (child.name === 'li') builder.addInline(name === 'ol' ? `${number++}. ` : '* ');
    walk([child], builder);
    builder.closeBlock();
  }
  builder.closeBlock();
};

const link: FormatCallback = ({ attribs: { href }, children }, walk, builder) => {
  walk(children, builder);
  if (href && !href.startsWith('#')) builder.addInline(` [${href}]`);
};

const laterCell: FormatCallback = ({ children }, walk, builder) => {
  builder.addInline(' | ');
  walk(children, builder);
};

const FORMATS = {
  quote: 'blockquote',
  list: 'ol, ul',
  link: 'a',
  laterCell: '* + td, * + th',
  paragraph: 'h1, h2, h3, h4, h5, h6',
  block: 'address, body, caption, center, dd, details, dt, fieldset, figcaption, figure, legend, summary, tr',
  skip: 'img, title',
};

const convert = compile({
  wordwrap: false,
  // Mailing lists add their text after the body.
  baseElements: { selectors: [] },
  limits: { maxDepth: 200, ellipsis: TOO_DEEP },
  formatters: { quote, list, link, laterCell },
  selectors: Object.entries(FORMATS).flatMap(([format, all]) =>
    all.split(', ').map((selector) => ({ selector, format })),
  ),
});

/** Anybody can send a message, so the work is bounded. `cut` says that some of it is left out. */
export function htmlToText(html: string) {
  const start = html.split('<', MAX_TAGS).join('<');
  const text = convert(start);
  return { text, cut: start.length < html.length || text.includes(TOO_DEEP) };
}
