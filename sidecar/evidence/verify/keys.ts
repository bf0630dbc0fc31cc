import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, unlessMissing, UsageError } from '../../base/errors.js';
import { decodePublicKey, encodePublicKey, keyId } from '../signature.js';
import { finding, type Finding } from './findings.js';
import { shellQuote } from '../../base/quote.js';

const PEM = /-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g;

/** The keys that the user trusts, and the file that says so. */
export interface Trust {
  file: string;
  keys: Set<string>;
}

export const pinFile = (stateDir: string): string => join(stateDir, 'capture-trusted-keys.pem');

export const toPem = (key: string): string => decodePublicKey(key).export({ type: 'spki', format: 'pem' }).toString();

const keysIn = (text: string): string[] => (text.match(PEM) ?? []).map((pem) => encodePublicKey(createPublicKey(pem)));

function readTrust(file: string): Trust {
  try {
    const keys = new Set(keysIn(readFileSync(file, 'utf8')));
    if (keys.size === 0) throw new Error('it holds no PEM public key');
    return { file, keys };
  } catch (cause) {
    throw new UsageError('BAD_KEY_FILE', `cannot take trusted keys from ${file}: ${messageOf(cause)}`, { cause });
  }
}

export function loadTrust(keyFile: string | undefined, stateDir: string | undefined): Trust | undefined {
  if (keyFile !== undefined) return readTrust(keyFile);
  const pins = stateDir && pinFile(stateDir);
  return pins && unlessMissing(() => readFileSync(pins)) ? readTrust(pins) : undefined;
}

export function checkKeys(used: Iterable<string>, trust: Trust | undefined): Finding[] {
  return [...used].flatMap((key) => {
    const subject = `key ${keyId(key)}`;
    if (!trust) {
      const risk = 'whoever could change this evidence could also have signed it again';
      return finding(
        'NO_TRUSTED_KEY',
        subject,
        `checked against no trusted key: ${risk}. Give the lab's key with --key`,
      );
    }
    if (trust.keys.has(key)) return [];
    const pin = `printf '%s\\n' '-----BEGIN PUBLIC KEY-----' ${key} '-----END PUBLIC KEY-----' >> ${shellQuote(trust.file)}`;
    const cause = 'the lab was recreated, or someone else signed this evidence';
    return finding('NEW_KEY', subject, `a new key: ${cause}. If it is your lab's, trust it with: ${pin}`);
  });
}
