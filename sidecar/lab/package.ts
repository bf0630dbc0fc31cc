import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const packageAbove = (folder: string): string =>
  existsSync(join(folder, 'package.json')) ? folder : packageAbove(dirname(folder));

/** This file runs bundled in dist/, and from its source under test. */
export const PACKAGE_FOLDER = packageAbove(dirname(fileURLToPath(import.meta.url)));
export const CLI = join(PACKAGE_FOLDER, 'dist/cli.js');
export const IMAGE_FOLDER = join(PACKAGE_FOLDER, 'kali/image');
