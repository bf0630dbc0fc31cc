import { posix } from 'node:path';

/** An empty part, `.` or `..`. */
const ABNORMAL = /(?:^|\/)\.\.?(?:\/|$)|\/(?:\/|$)/;

/** `path` read from `folder`, which is normalised already. A leading slash does not leave the folder. */
export function joinPath(folder: string, path: string): string {
  if (path === '' || ABNORMAL.test(path)) return posix.join(folder, path, '.');
  const start = folder === '/' ? '' : folder;
  return path[0] === '/' ? start + path : `${start}/${path}`;
}

/** As `posix.resolve`, for a `cwd` that is absolute. */
export const absolutePath = (cwd: string, path: string): string =>
  joinPath('/', path[0] === '/' ? path : cwd === '/' ? `/${path}` : `${cwd}/${path}`);
