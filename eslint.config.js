import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';

// A folder of sidecar/ may import only from those before it.
const LAYERS = [
  'linux',
  'evidence',
  'store',
  'relay',
  'policy',
  'protocol',
  'supervisor',
  'sources',
  'recorder',
  'daemon',
  'witness',
  'verify',
  'harvest',
  'review',
  'lab',
  'attach',
  'cli',
];
const nativeAddons = ['koffi', 'node-pty'].map((name) => ({
  name,
  message: 'Only sidecar/linux/ makes system calls.',
}));

const layerRules = LAYERS.map((layer, index) => ({
  files: [`sidecar/${layer}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        paths: layer === 'linux' ? [] : nativeAddons,
        patterns: LAYERS.slice(index + 1).map((later) => ({
          regex: `^(\\.\\./)+${later}/`,
          message: `${layer}/ is below ${later}/.`,
        })),
      },
    ],
  },
}));

export default ts.config(
  { ignores: ['dist', '.tap', '.aptl'] },
  js.configs.recommended,
  // Terminal streams and audit records are made of control characters.
  { languageOptions: { globals: globals.node }, rules: { 'no-control-regex': 'off' } },
  {
    files: ['**/*.ts'],
    extends: [ts.configs.recommended],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      'no-restricted-imports': ['error', { paths: nativeAddons }],
    },
  },
  layerRules,
);
