import { connect } from 'node:net';
import type { AdminAnswers, AdminRequest } from '../record/daemon/admin.js';
import { CaptureError, codeOf } from '../base/errors.js';
import { PATHS } from '../base/paths.js';
import { readVariable } from '../options/variables.js';

const DEFAULT_LIMIT_MS = 10_000;

type Answer<Result> = { result: Result } | { error: { code: string; message: string } };

/** Asks the sidecar on its private socket. This reads its one setting directly, so that a probe does not load zod. */
export async function askSidecar<Type extends AdminRequest['type']>(
  request: Extract<AdminRequest, { type: Type }> & { type: Type },
  limitMs = DEFAULT_LIMIT_MS,
): Promise<AdminAnswers[Type]> {
  const path = readVariable('APTL_CAPTURE_ADMIN_SOCKET') ?? PATHS.adminSocket;
  const body = await new Promise<string>((resolve, reject) => {
    let received = '';
    const socket = connect(path).setEncoding('utf8').setTimeout(limitMs);
    const fail = (why: string): void => {
      socket.destroy();
      const remedy = 'run this in a running sidecar (docker exec aptl-kali-capture), or under `aptl-capture lab`';
      reject(new CaptureError('NO_SIDECAR', `the sidecar does not answer at ${path} (${why}): ${remedy}`));
    };
    socket
      .on('timeout', () => fail(`nothing in ${limitMs} ms`))
      .on('error', (error) => fail(codeOf(error) ?? error.message));
    socket
      .on('data', (text) => (received += text))
      .on('end', () => (received ? resolve(received) : fail('it hung up')));
    socket.end(JSON.stringify(request));
  });
  const answer = JSON.parse(body) as Answer<AdminAnswers[Type]>;
  if ('error' in answer) throw new CaptureError(answer.error.code, answer.error.message);
  return answer.result;
}
