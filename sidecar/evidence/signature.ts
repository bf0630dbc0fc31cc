import { createHash, createPublicKey, sign, verify, type KeyObject } from 'node:crypto';

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

/** The form in which evidence names a key. It takes either half of the pair. */
export const encodePublicKey = (key: KeyObject): string =>
  (key.type === 'public' ? key : createPublicKey(key)).export({ type: 'spki', format: 'der' }).toString('base64');

export const decodePublicKey = (encoded: string): KeyObject =>
  createPublicKey({ key: Buffer.from(encoded, 'base64'), type: 'spki', format: 'der' });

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

/** Whether `bytes`, final newline included, are what `signedJson` wrote with this key's private half. */
export function isSignedBy(bytes: Buffer, key: KeyObject): boolean {
  const bodyLength = Math.max(0, bytes.length - TRAILER_LENGTH);
  const signature = TRAILER.exec(bytes.toString('latin1', bodyLength))?.[1];
  return signature !== undefined && verify(null, bytes.subarray(0, bodyLength), key, Buffer.from(signature, 'hex'));
}
