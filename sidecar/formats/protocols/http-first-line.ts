// The line that starts an HTTP message.

export interface FirstLine {
  method?: string;
  path?: string;
  status?: number;
  flaw?: 'malformed';
}

const STATUS_LINE = /^HTTP\/\d(?:\.\d)? +(\d{3})(?!\d)/i;
const METHOD = /^([\w!#$%&'*+.^`|~-]{1,32})[ \t]/;
const VERSION = /[ \t]HTTP\/\d(?:\.\d)?$/i;
/** What is taken for a request without its version. FTP and others have commands of the same form. */
const VERSIONLESS = /^(?:GET|HEAD|POST|PUT|DELETE|PATCH|OPTIONS|TRACE|CONNECT|PROPFIND) +(?:\/|https?:)/;
/** The last word of a line that was cut, which may be half a secret that could not be recognised as one. */
const LAST_WORD = /(?<=[/?&; ])[^/?&; ]{0,512}$/;
const MAX_METHOD_BYTES = 16;
const isCapital = (byte: number): boolean => byte >= 0x41 && byte <= 0x5a;

/** Whether it starts with a method in capitals, or with `HTTP/`. Most packets that are neither fail at their first byte. */
export function mayStartMessage(bytes: Buffer): boolean {
  let at = 0;
  while (at < MAX_METHOD_BYTES && isCapital(bytes[at]!)) at++;
  return at >= 3 && (bytes[at] === 0x20 || bytes[at] === 0x2f);
}

/** `isWhole` is false for a line whose end is not known. */
export function readFirstLine(line: string, isWhole: boolean): FirstLine | undefined {
  const status = STATUS_LINE.exec(line)?.[1];
  if (status) return { status: Number(status) };
  const method = METHOD.exec(line)?.[1];
  if (!method) return undefined;
  const rest = line.slice(method.length).trimEnd();
  const versionAt = rest.search(VERSION);
  if (versionAt >= 0) return { method, path: rest.slice(0, versionAt).trim() };
  if (!VERSIONLESS.test(line)) return undefined;
  const path = rest.trim();
  if (isWhole) return { method, path, flaw: 'malformed' };
  return { method, path: path.replace(LAST_WORD, '') };
}
