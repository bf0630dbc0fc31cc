import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';

/** The running dist/cli.js, wherever npm or `stage` put it. */
export const CLI = realpathSync(process.argv[1]!);
export const PACKAGE_FOLDER = dirname(dirname(CLI));
