import { readFileSync, statSync } from 'node:fs';
import { CaptureError } from '../../sidecar/base/errors.js';

/** A key's type, and a blob that begins with the length of that type. Options may come first. */
const PUBLIC_KEY = /^(?!#)(?:.*\s)?((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s|$)/;

/** A key file as OpenSSH needs it, however an editor saved it: no BOM, Unix line ends, and a last newline. */
export function readKeyFile(path: string): string {
  if (statSync(path).isDirectory()) {
    throw new CaptureError(
      'BAD_KEY_FILE',
      `${path} is a folder, which Docker makes where the file to mount is missing: make that file`,
    );
  }
  return `${new TextDecoder().decode(readFileSync(path)).replace(/\r\n?/g, '\n').trimEnd()}\n`;
}

/** The blob is a row of fields, each after its length, and the first repeats the type. A key that was cut fails here. */
function isWhole(type: string, blob: Buffer): boolean {
  let [at, fields] = [0, 0];
  for (; at + 4 <= blob.length; fields++) at += 4 + blob.readUInt32BE(at);
  return at === blob.length && fields > 1 && blob.toString('latin1', 4, 4 + blob.readUInt32BE(0)) === type;
}

function whyUnusable(text: string): string {
  if (text.includes('\0')) return 'it is saved as UTF-16: save it as UTF-8';
  if (/PRIVATE KEY|^PuTTY-User-Key/m.test(text))
    return 'it is a private key: give the public half, from `ssh-keygen -y`';
  if (/BEGIN (SSH2 )?PUBLIC KEY/.test(text))
    return "it is not in OpenSSH's one-line form: convert it with `ssh-keygen -i`";
  if (/^\s*[^#\s]/m.test(text)) return 'no line is a whole public key: copy the one line of a .pub file again';
  return 'it is empty, or all comments: add a public key, or remove the file';
}

/** The text for sshd. Files that were joined may have a BOM on any line. */
export function authorizedKeys(text: string, path: string): string {
  const lines = text.split('\n').map((line) => line.trim());
  const isKey = (line: string): boolean => {
    const [, type, blob] = PUBLIC_KEY.exec(line) ?? [];
    return type !== undefined && isWhole(type, Buffer.from(blob!, 'base64'));
  };
  if (lines.some(isKey)) return lines.join('\n');
  throw new CaptureError('NO_USABLE_KEY', `${path} has no usable key, because ${whyUnusable(text)}`);
}

export const readAuthorizedKeys = (path: string): string => authorizedKeys(readKeyFile(path), path);
