import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import t from 'tap';
import { CHAIN_START, extendChain, scanChain } from '../../sidecar/evidence/chain.js';
import { JournalEntry } from '../../sidecar/evidence/schema.js';
import { encodePublicKey } from '../../sidecar/evidence/signature.js';
import { holds } from '../fixtures/property.js';

function readChain(bytes, schema) {
  const entries = [];
  return { entries, ...scanChain([bytes], schema, (entry) => entries.push(entry)) };
}

const { privateKey } = generateKeyPairSync('ed25519');
const boot = { type: 'boot', format: 1, version: '1', bootId: 'b', publicKey: encodePublicKey(privateKey) };
let head = CHAIN_START;
const lines = [boot, { type: 'stop', reason: 'é\n' }, boot, { type: 'stop', reason: 'last' }].map((entry) => {
  const [line, next] = extendChain(head, '2027-01-01T00:00:00.000Z', entry, privateKey);
  head = next;
  return line;
});
const bytes = Buffer.concat(lines);

t.test('a chain reads back whole', async (t) => {
  const chain = readChain(bytes, JournalEntry);
  t.equal(chain.damage, undefined);
  t.same(chain.head, head);
  t.match(chain.entries, [{ seq: 0 }, { reason: 'é\n' }, { seq: 2 }, { reason: 'last' }]);
});

t.test('any changed byte is damage, and any cut is only a torn line', async (t) => {
  const position = fc.nat(bytes.length - 2);
  holds(
    t,
    position,
    fc.integer({ min: 1, max: 255 }),
    (at, mask) => {
      const copy = Buffer.from(bytes);
      copy[at] ^= mask;
      return readChain(copy, JournalEntry).damage !== undefined;
    },
    { numRuns: 500 },
  );
  holds(t, position, (at) => {
    const { damage, entries, torn } = readChain(bytes.subarray(0, at), JournalEntry);
    return !damage && Buffer.concat([...lines.slice(0, entries.length), torn]).length === at;
  });
});
