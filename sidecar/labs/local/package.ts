import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { create } from 'tar';

const packageAbove = (folder: string): string =>
  existsSync(join(folder, 'package.json')) ? folder : packageAbove(dirname(folder));

/** This file runs bundled in dist/, and from its source under test. */
export const PACKAGE_FOLDER = packageAbove(dirname(fileURLToPath(import.meta.url)));
export const CLI = join(PACKAGE_FOLDER, 'dist/cli.js');
export const IMAGE_FOLDER = join(PACKAGE_FOLDER, 'kali/image');
/** The build's copy of package-lock.json. */
export const IMAGE_LOCK = 'dist/image-lock.json';

/** A tar stream of the images' build context, with the Dockerfile at compose/Dockerfile. */
export function imageContext(): Readable {
  const scripts = readdirSync(join(PACKAGE_FOLDER, 'scripts'))
    .filter((name) => name.startsWith('build'))
    .map((name) => `scripts/${name}`);
  const archive = create(
    {
      cwd: PACKAGE_FOLDER,
      portable: true,
      strict: true,
      onWriteEntry(entry) {
        if (entry.path === IMAGE_LOCK) entry.path = 'package-lock.json';
      },
    },
    ['compose/Dockerfile', 'package.json', IMAGE_LOCK, 'tsconfig.json', ...scripts, 'sidecar', 'kali'],
  );
  const stream = new PassThrough();
  archive.on('error', (error) => stream.destroy(error as Error));
  return archive.pipe(stream);
}
