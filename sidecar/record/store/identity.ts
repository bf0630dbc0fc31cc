import { createPrivateKey, generateKeyPairSync, randomInt, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { FILE_MODE } from '../../evidence/layout.js';
import { encodePublicKey } from '../../evidence/signature.js';
import { bootId } from '../../linux/kernel.js';
import type { Settings } from '../../options/settings.js';
import { replaceFile } from '../../base/replace-file.js';

/**
 * Audit records name no container, so each lab draws an even login uid from this range. Its markers use the odd one
 * after it.
 */
export const LOGIN_UIDS = { first: 2_000_000_000, last: 2_099_999_999 } as const;

/** For a lab that must not be audited. No witness's rules match it. */
const UNAUDITED_LOGIN_UID = LOGIN_UIDS.last + 1;
const LOGIN_UID_FILE = 'login-uid';

export interface Identity {
  key: KeyObject;
  publicKey: string;
  loginUid: number;
  bootId: string;
}

async function loadOrCreate<T>(path: string, make: () => string, parse: (text: string) => T): Promise<T> {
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

let drawnHere: number | undefined;

/** Whether this process drew the lab's login uid. If another lab has it too, that is chance and not a copied volume. */
export const isNewLoginUid = ({ loginUid }: Identity): boolean => loginUid === drawnHere;

const draw = (): string => String((drawnHere = 2 * randomInt(LOGIN_UIDS.first / 2, (LOGIN_UIDS.last + 1) / 2)));

/** Replaces the lab's login uid, from the daemon's next start. */
export async function drawLoginUid(stateFolder: string): Promise<number> {
  const text = draw();
  await replaceFile(join(stateFolder, LOGIN_UID_FILE), text, FILE_MODE, true);
  return Number(text);
}

/**
 * A copy of a state volume must not share the original's login uid. A note beside the uid's file has that file's inode
 * and birth time, which a copy does not keep, so a copy draws a new uid.
 */
async function loadLoginUid(stateFolder: string): Promise<number> {
  const [path, notePath] = [join(stateFolder, LOGIN_UID_FILE), join(stateFolder, `${LOGIN_UID_FILE}-home`)];
  const fingerprintOf = (uid: number): string => {
    const { ino, birthtimeNs } = statSync(path, { bigint: true });
    return `${uid} ${ino} ${birthtimeNs}`;
  };
  let uid = await loadOrCreate(path, draw, parseLoginUid);
  const noted = unlessMissing(() => readFileSync(notePath, 'utf8'));
  if (noted === fingerprintOf(uid)) return uid;
  if (noted?.startsWith(`${uid} `)) uid = await drawLoginUid(stateFolder);
  // A full disk must not stop the boot. The next one writes the note.
  await replaceFile(notePath, fingerprintOf(uid), FILE_MODE).catch(() => undefined);
  return uid;
}

export async function loadIdentity({ state: stateFolder, kernel }: Settings): Promise<Identity> {
  const makeKey = (): string =>
    generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
  const key = await loadOrCreate(join(stateFolder, 'signing-key.pem'), makeKey, createPrivateKey);
  const loginUid = kernel ? await loadLoginUid(stateFolder) : UNAUDITED_LOGIN_UID;
  return { key, publicKey: encodePublicKey(key), loginUid, bootId: bootId() };
}
