import * as z from 'zod';
import { MAX_ID } from '../../base/kernel-ids.js';
import { isId, isRunId, SOURCES } from '../../evidence/layout.js';
import type { SessionTerms } from '../policy/published.js';
import { MAX_STREAM_BYTES } from '../relay/carriers.js';
import { STREAMS, type Ending, type StreamName } from '../relay/ends.js';
import { MAX_COMMAND_BYTES } from './frames.js';

const MAX_TYPEAHEAD_BYTES = 32 * 1024;

const upTo = (max: number) => z.number().int().min(0).max(max);
const hex = z.string().regex(/^[0-9a-f]{32}$/);
const id = z.string().refine(isId);

const Open = z.strictObject({
  type: z.literal('open'),
  run: z.string().refine(isRunId),
  session: id,
  trace: id.nullable(),
  channel: hex,
  /** The wrapper's marker, an audited call, carries this too. That ties the kernel's audit session to this session. */
  nonce: hex,
  kind: z.enum(['pty', 'pipes']),
  term: z.string().max(255).nullable(),
  size: z.strictObject({ cols: upTo(0xffff), rows: upTo(0xffff) }),
  /** Lengths of the three parts of the first descriptor, a memfd. The channel's own descriptors follow it. */
  preamble: z.strictObject({
    command: upTo(MAX_COMMAND_BYTES).nullable(),
    typed: upTo(MAX_TYPEAHEAD_BYTES),
    echoed: upTo(MAX_TYPEAHEAD_BYTES),
  }),
  ended: z.partialRecord(z.enum(STREAMS), z.enum(['eof', 'broken'])),
  /** The wrapper keeps a job's pipes open, so the channel may close without waiting for their end. */
  closeOnExit: z.literal(true).optional(),
  /** Set when the shell is already running: how long ago recording stopped, and what the wrapper relayed since. */
  away: z.strictObject({ ms: upTo(2 ** 40), bytes: upTo(MAX_STREAM_BYTES) }).nullable(),
});
export type Open = z.infer<typeof Open>;

/** What a wrapper decided by itself, while the sidecar was away. */
export const Denied = z.strictObject({
  type: z.literal('denied'),
  run: z.string().refine(isRunId),
  session: id,
  atMs: upTo(2 ** 44),
  missing: z.array(z.enum(SOURCES)).max(SOURCES.length),
  mode: z.enum(['enforce', 'observe']),
});
export type Denied = z.infer<typeof Denied>;

export const Request = z.discriminatedUnion('type', [
  Open,
  Denied,
  /** The wrapper's own reading of its audit session, in case the kernel loses the record of its marker. */
  z.strictObject({ type: z.literal('login'), ses: upTo(MAX_ID) }),
  /** The sidecar reads the new size from the outer terminal. */
  z.strictObject({ type: z.literal('resize') }),
  z.strictObject({ type: z.literal('exit'), code: upTo(255).nullable(), signal: upTo(64).nullable() }),
  /** Kali is running, in this network namespace. A sidecar that is left in a dead one then exits, to rejoin. */
  z.strictObject({ type: z.literal('announce'), network: upTo(Number.MAX_SAFE_INTEGER) }),
]);
export type Request = z.infer<typeof Request>;

export type Reply =
  | { type: 'hello'; lab?: SessionTerms }
  | { type: 'opened' }
  | { type: 'released'; stream: StreamName; ending: Ending }
  | { type: 'sealed' }
  | { type: 'noted' }
  | { type: 'error'; code: string; message: string };
