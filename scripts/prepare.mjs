// Builds dist/ when npm packs this package, or installs it from git.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// For a global install from git, npm leaves out the development dependencies that the build needs.
if (!existsSync('node_modules/esbuild')) {
  execFileSync('npm', ['ci', '--global=false', '--prefix=.', '--ignore-scripts', '--include=dev'], {
    stdio: 'inherit',
  });
}
await import('./build.mjs');
