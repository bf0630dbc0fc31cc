import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** This file is bundled into dist/ and into the runtime's bin/, which are siblings. */
const BUNDLE = `${__dirname}/../dist/wrapper-main.js`;
export const CODE_CACHE = `${__dirname}/../dist/wrapper-main.cache`;

/** V8 ignores a cache from another version or other flags, and compiles the source. */
export const wrapperScript = (cachedData?: Buffer): Script =>
  new Script(readFileSync(BUNDLE, 'latin1'), { filename: BUNDLE, cachedData });
