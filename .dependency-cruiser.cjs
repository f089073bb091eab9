const feature = '^src/features/[^/]+/';
/** A feature's NAME.ts, or its NAME/ folder. */
const part = (name) => `${feature}${name}(\\.ts$|/)`;

/** From top to bottom. A file may import from its own layer and from those below it. */
const layers = {
  cli: ['^src/cli/'],
  app: ['^src/(app|schema)\\.ts$'],
  transports: ['^src/(server|mcp)/'],
  resolvers: [part('graphql')],
  refs: [part('refs')],
  graphql: ['^src/graphql/'],
  services: [part('service')],
  'service-helpers': ['^src/service/'],
  gate: ['^src/(gate|streams)/'],
  stores: [`${feature}(?!(graphql|refs|service|tables)(\\.ts$|/))`],
  tables: [part('tables')],
  db: ['^src/db/'],
  core: ['^src/(auth|engine)/'],
  common: ['^src/common/', '^src/config\\.ts$'],
};
const paths = Object.values(layers);
/** The features that may use other features' services. */
const orchestrators = ['^src/features/(assistant|gateway|github|proposals|mail|mail-sending)/'];
const client = '^src/client/';

/** All that the engine may use from outside src/: pure computation. */
const pureModules = [
  '^(node:)?crypto$',
  'node_modules/(@marcbachmann/cel-js|lru-cache|re2js|safe-stable-stringify|smol-toml|zod)/',
];

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved-imports', {}, { couldNotResolve: true }),
    ...Object.entries(layers)
      .map(([name, path], index) =>
        forbid(`${name}-imports-only-downward`, { path }, { path: paths.slice(0, index).flat() }),
      )
      .slice(1),
    forbid('imports-only-files-in-a-layer', { path: '^src/' }, { path: '^src/', pathNot: [...paths.flat(), client] }),
    forbid(
      'services-stay-apart',
      { path: '^src/features/([^/]+)/service(\\.ts$|/)', pathNot: orchestrators },
      { path: part('service'), pathNot: '^src/features/$1/' },
    ),
    forbid('engine-is-pure', { path: '^src/engine/' }, { pathNot: ['^src/', ...pureModules] }),
    forbid('client-stands-alone', { path: client }, { path: '^src/', pathNot: client }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    // Imports of types count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
    skipAnalysisNotInRules: true,
  },
};
