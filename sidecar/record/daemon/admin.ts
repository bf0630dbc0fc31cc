import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { CaptureError, codeOf, messageOf } from '../../base/errors.js';
import { FILE_MODE, FOLDER_MODE, isRunId } from '../../evidence/layout.js';
import { MAX_OBSERVE_MS } from '../../channel/policy/decision.js';
import type { Mode } from '../../channel/policy/gate.js';
import type { StoredOverride } from '../../channel/policy/overrides.js';
import type { SessionTerms } from '../../channel/policy/published.js';
import type { RecorderStatus } from '../recorder/recorder.js';
import type { Settings } from '../../options/settings.js';
import type { Pruned } from '../store/prune.js';
import type { Health } from './health.js';

const run = z.string().refine(isRunId, 'expected a run id');

const AdminRequest = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('status') }),
  z.strictObject({ type: z.literal('earlier'), connections: z.array(z.string()) }),
  z.strictObject({ type: z.literal('modes') }),
  z.strictObject({ type: z.literal('observe'), run, forMs: z.number().positive().max(MAX_OBSERVE_MS) }),
  z.strictObject({ type: z.literal('enforce'), run }),
  z.strictObject({ type: z.literal('clear'), run }),
  z.strictObject({ type: z.literal('prune'), olderThanMs: z.number().nonnegative(), dryRun: z.boolean() }),
]);
export type AdminRequest = z.infer<typeof AdminRequest>;

export interface Status extends Pick<RecorderStatus, 'sealed' | 'gapTotals'> {
  health: Health;
  openSessions: number;
  refusals: Record<string, number>;
  defaultMode: Mode;
  settings: Settings;
  terms: SessionTerms;
}

interface Modes {
  defaultMode: Mode;
  overrides: StoredOverride[];
}

export interface AdminAnswers {
  status: Status;
  earlier: null;
  modes: Modes;
  observe: Modes;
  enforce: Modes;
  clear: Modes;
  prune: Pruned[];
}

export type AdminHandlers = {
  [Type in keyof AdminAnswers]: (request: Extract<AdminRequest, { type: Type }>) => Promise<AdminAnswers[Type]>;
};

async function answer(body: string, handlers: AdminHandlers): Promise<object> {
  try {
    const { data: request, error } = AdminRequest.safeParse(JSON.parse(body));
    if (!request) throw new CaptureError('BAD_REQUEST', error.issues.map(({ message }) => message).join('; '));
    return { result: await handlers[request.type](request as never) };
  } catch (error) {
    return { error: { code: codeOf(error) ?? 'BAD_REQUEST', message: messageOf(error) } };
  }
}

/** One JSON request a connection, ended by a half-close. The socket is a file that only the sidecar mounts. */
export async function serveAdmin(path: string, handlers: AdminHandlers): Promise<{ close(): void }> {
  mkdirSync(dirname(path), { recursive: true, mode: FOLDER_MODE });
  rmSync(path, { force: true });
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => socket.destroy());
    text(socket.iterator({ destroyOnReturn: false })).then(
      async (body) => socket.end(JSON.stringify(await answer(body, handlers))),
      () => socket.destroy(),
    );
  });
  await once(server.listen(path), 'listening');
  chmodSync(path, FILE_MODE);
  return server;
}
