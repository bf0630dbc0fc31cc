import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';

const BELOW_CHANNEL = ['base', 'formats', 'linux', 'evidence', 'options'];
const BELOW_REVIEW = ['base', 'formats', 'evidence', 'options'];

/** The folders of sidecar/, and kali/, each with those that it may import from. */
const IMPORTS = {
  base: [],
  formats: ['base'],
  linux: ['base', 'formats'],
  evidence: ['base', 'formats'],
  options: ['base', 'formats', 'evidence'],
  channel: BELOW_CHANNEL,
  record: [...BELOW_CHANNEL, 'channel'],
  kali: [...BELOW_CHANNEL, 'channel', 'record'],
  review: BELOW_REVIEW,
  labs: [...BELOW_CHANNEL, 'channel', 'record', 'kali', 'review'],
  cli: [...BELOW_CHANNEL, 'channel', 'record', 'kali', 'review', 'labs'],
};
const nativeAddons = ['koffi', 'node-pty'].map((name) => ({
  name,
  message: 'Only sidecar/linux/ makes system calls.',
}));

const importRules = Object.entries(IMPORTS).map(([folder, allowed]) => ({
  files: [folder === 'kali' ? 'kali/**/*.ts' : `sidecar/${folder}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        paths: folder === 'linux' ? [] : nativeAddons,
        patterns: Object.keys(IMPORTS)
          .filter((other) => other !== folder && !allowed.includes(other))
          .map((other) => ({
            regex: `^(\\.\\./)+(sidecar/)?${other}/`,
            message: `${folder}/ does not import from ${other}/.`,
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
  importRules,
);
