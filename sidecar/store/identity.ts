import { createPrivateKey, generateKeyPairSync, randomInt, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError } from '../errors.js';
import { FILE_MODE } from '../evidence/layout.js';
import { encodePublicKey } from '../evidence/signature.js';
import { bootId } from '../linux/kernel.js';
import type { Settings } from '../settings.js';
import { replaceFile } from './replace.js';

/** Audit records name no container, so each lab draws an even login uid here. The odd one after it is its canaries'. */
export const LOGIN_UIDS = { first: 2_000_000_000, last: 2_099_999_999 } as const;

export interface Identity {
  key: KeyObject;
  publicKey: string;
  loginUid: number;
  bootId: string;
}

async function keep<T>(path: string, make: () => string, parse: (text: string) => T): Promise<T> {
  if (!existsSync(path)) await replaceFile(path, make(), FILE_MODE, true);
  try {
    return parse(readFileSync(path, 'utf8'));
  } catch (cause) {
    throw new CaptureError('BAD_STATE', `cannot use ${path}: restore it, or remove it to get a new one`, { cause });
  }
}

function parseLoginUid(text: string): number {
  const uid = Number(text);
  if (uid % 2 === 0 && uid >= LOGIN_UIDS.first && uid < LOGIN_UIDS.last) return uid;
  throw new RangeError('not a login uid of the reserved range');
}

export async function loadIdentity({ state: stateFolder }: Settings): Promise<Identity> {
  const makeKey = (): string =>
    generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
  const drawUid = (): string => String(2 * randomInt(LOGIN_UIDS.first / 2, (LOGIN_UIDS.last + 1) / 2));
  const key = await keep(join(stateFolder, 'signing-key.pem'), makeKey, createPrivateKey);
  const loginUid = await keep(join(stateFolder, 'login-uid'), drawUid, parseLoginUid);
  return { key, publicKey: encodePublicKey(key), loginUid, bootId: bootId() };
}
