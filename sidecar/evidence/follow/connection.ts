import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import * as z from 'zod';
import { CaptureError, codeOf } from '../../base/errors.js';
import type { Outcome } from '../harvest/tool-errors.js';
import { badStream, type Mirror } from './mirror.js';
import { lineOf, MAX_CHUNK_BYTES } from './protocol.js';

const SILENCE_LIMIT_MS = 15_000;
const MAX_LINE_BYTES = 8192;
const MAX_ERROR_CHARACTERS = 4096;

const Message = z.union([
  z.object({ path: z.string(), from: z.int().min(0), length: z.int().min(0).max(MAX_CHUNK_BYTES) }),
  z.object({ removed: z.string() }),
  z.object({ now: z.number() }),
]);

function parse(line: Buffer): z.infer<typeof Message> {
  try {
    return Message.parse(JSON.parse(line.toString()));
  } catch {
    throw badStream('something that is not evidence');
  }
}

/** One sender's process, and what it has sent. After any failure it is of no more use. */
export class Connection {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #outcome: Promise<Outcome>;
  #unread: Buffer = Buffer.alloc(0);
  #isGreeted = false;

  constructor(
    [program, ...args]: string[],
    private readonly mirror: Mirror,
    /** Says why the process ended. */
    private readonly explain: (outcome: Outcome) => Error,
  ) {
    // In a group of its own, Ctrl-C does not end it before the last batch. It ends when its stdin does.
    const child = (this.#child = spawn(program!, args, { detached: true, windowsHide: true }));
    let stderr = '';
    child.stderr.on('data', (bytes) => (stderr = (stderr + bytes).slice(-MAX_ERROR_CHARACTERS)));
    child.stdin.on('error', () => undefined);
    this.#outcome = new Promise((resolve) => {
      child.on('error', (error) => resolve({ stderr, code: codeOf(error) }));
      child.on('close', (status) => resolve({ stderr, exitCode: status ?? undefined }));
    });
    this.#chunks = child.stdout[Symbol.asyncIterator]();
  }

  /** Takes one batch into the mirror. Gives the lab's time, in epoch milliseconds. */
  async pull(waitMs: number): Promise<number> {
    // Listing the mirror takes time, which is not spent on a lab that does not answer.
    if (!this.#isGreeted) {
      await this.#batch();
      this.#isGreeted = true;
      this.#child.stdin.write([...this.mirror.held()].map(lineOf).join(''));
    }
    this.#child.stdin.write(lineOf({ runs: [...this.mirror.runs], waitMs }));
    return this.#batch();
  }

  async #batch(): Promise<number> {
    for (;;) {
      const message = parse(await this.#line());
      if ('now' in message) return message.now;
      if ('removed' in message) this.mirror.remove(message.removed);
      else this.mirror.write(message.path, message.from, await this.#take(message.length));
    }
  }

  close(): void {
    for (const stream of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) stream.destroy();
    this.#child.kill('SIGKILL');
  }

  async #line(): Promise<Buffer> {
    while (!this.#unread.includes('\n')) {
      if (this.#unread.length > MAX_LINE_BYTES) throw badStream('something that is not evidence');
      await this.#read();
    }
    const line = await this.#take(this.#unread.indexOf('\n') + 1);
    // Docker gives the runtime's reason for not starting a program on stdout.
    if (line.includes('exec failed') && line[0] !== 0x7b)
      throw this.explain({ stderr: line.toString(), exitCode: 126 });
    return line;
  }

  async #take(length: number): Promise<Buffer> {
    while (this.#unread.length < length) await this.#read();
    const bytes = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(length);
    return bytes;
  }

  async #read(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const silence = new Promise<never>((_resolve, reject) => {
      const error = (): Error =>
        new CaptureError('SOURCE_SILENT', `it has not answered for ${SILENCE_LIMIT_MS / 1000} s`);
      timer = setTimeout(() => reject(error()), SILENCE_LIMIT_MS);
    });
    try {
      const { done, value } = await Promise.race([this.#chunks.next(), silence]);
      if (done) throw this.explain(await Promise.race([this.#outcome, silence]));
      this.#unread = this.#unread.length > 0 ? Buffer.concat([this.#unread, value]) : value;
    } finally {
      clearTimeout(timer);
    }
  }
}
