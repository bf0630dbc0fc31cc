import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The running dist/cli.js, wherever npm or `stage` put it. */
export const CLI = realpathSync(process.argv[1]!);
export const PACKAGE_FOLDER = dirname(dirname(CLI));
export const IMAGE_FOLDER = join(PACKAGE_FOLDER, 'kali/image');
