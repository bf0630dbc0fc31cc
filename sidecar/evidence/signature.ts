import { createPublicKey, hash, sign, verify, type KeyObject } from 'node:crypto';

export const sha256 = (data: string | Uint8Array): string => hash('sha256', data);

/** The form in which evidence names a key. It takes either half of the pair. */
export const encodePublicKey = (key: KeyObject): string =>
  (key.type === 'public' ? key : createPublicKey(key)).export({ type: 'spki', format: 'der' }).toString('base64');

let lastDecoded: { encoded: string; key: KeyObject } | undefined;

/** Decoding a key takes as long as checking a signature, and a run's sessions share one, so the last is kept. */
export function decodePublicKey(encoded: string): KeyObject {
  if (lastDecoded?.encoded !== encoded)
    lastDecoded = {
      encoded,
      key: createPublicKey({ key: Buffer.from(encoded, 'base64'), type: 'spki', format: 'der' }),
    };
  return lastDecoded.key;
}

/** A short name for an encoded key, for people and folder names. */
export const keyId = (encoded: string): string => sha256(Buffer.from(encoded, 'base64')).slice(0, 16);

const trailer = (signature: string): string => `,"sig":"${signature}"}\n`;
const TRAILER = /^,"sig":"([0-9a-f]{128})"\}\n$/;
const TRAILER_LENGTH = trailer('').length + 128;

/** JSON text whose last member, `sig`, signs every byte before it, so that no canonical form is needed. */
export function signedJson(value: object, key: KeyObject, indent?: number): Buffer {
  const body = Buffer.from(JSON.stringify(value, null, indent).slice(0, -1));
  return Buffer.concat([body, Buffer.from(trailer(sign(null, body, key).toString('hex')))]);
}

/** The arguments of `verify`. Throws if the bytes have no signature, or the key is no key. */
function claimOf(bytes: Buffer, encodedKey: string): [null, body: Buffer, KeyObject, signature: Buffer] {
  const bodyLength = Math.max(0, bytes.length - TRAILER_LENGTH);
  const signature = TRAILER.exec(bytes.toString('latin1', bodyLength))?.[1];
  if (!signature) throw new Error('no signature');
  return [null, bytes.subarray(0, bodyLength), decodePublicKey(encodedKey), Buffer.from(signature, 'hex')];
}

/** Whether `bytes`, final newline included, are what `signedJson` wrote with this key's private half. */
export function isSignedBy(bytes: Buffer, encodedKey = ''): boolean {
  try {
    return verify(...claimOf(bytes, encodedKey));
  } catch {
    return false;
  }
}

/** The same answer, from another thread. */
export const checkSignature = (bytes: Buffer, encodedKey: string): Promise<boolean> =>
  new Promise<boolean>((resolve) => {
    verify(...claimOf(bytes, encodedKey), (error, isSigned) => resolve(!error && isSigned));
  }).catch(() => false);
