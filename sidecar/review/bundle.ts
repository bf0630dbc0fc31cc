import { lstatSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { WriteEntry } from 'tar';
import { CaptureError, UsageError } from '../errors.js';
import { FILE_MODE, isRunId } from '../evidence/layout.js';
import { locate, STATE, type Evidence } from '../evidence/locate.js';
import { twinName, TwinNames } from '../evidence/twins.js';
import { harvest } from '../harvest/harvest.js';
import { withScratch } from '../harvest/scratch.js';
import { folderSource } from '../harvest/source.js';
import { pinFile, toPem } from '../verify/keys.js';
import type { Verification } from '../verify/verify.js';
import { writeOutputFile } from './output.js';
import { writeReport } from './report/write.js';
import { runIdOf } from './subject.js';

export const SECRETS_WARNING =
  'The raw evidence in this bundle is not redacted: it holds every password, key and token that was typed, printed or sent.';

const readme = (run: string, { keys }: Verification): string => `Run ${run}, recorded by aptl-capture.

${SECRETS_WARNING}

Open report.html in a browser. To check the evidence, run this in the folder that holds this file:

    aptl-capture verify . --key key.pub

key.pub came with the evidence, so it proves nothing by itself. Ask the sender, by another route, whether these are
the lab's keys, and compare them with those that verify prints: ${keys.map(({ id }) => id).join(', ')}
`;

const END_OF_ARCHIVE = Buffer.alloc(1024);

function* walk(folder: string, path: string): Generator<string> {
  const stat = lstatSync(join(folder, path), { throwIfNoEntry: false });
  if (stat) yield path;
  if (stat?.isDirectory()) for (const name of readdirSync(join(folder, path))) yield* walk(folder, `${path}/${name}`);
}

/** Entries are written one by one, because node-tar's `Pack` stalls on files with several hard links. */
async function* archive(prefix: string, contents: [folder: string, paths: string[]][]): AsyncGenerator<Buffer> {
  // The archive may be unpacked on a disk that ignores case.
  const names = new TwinNames();
  const rename = (path: string): string =>
    names.of(path).replace(/(?<=^mcp-side\/sessions\/)(.*)\.jsonl~\w+$/, (_, id: string) => `${twinName(id)}.jsonl`);
  const onWriteEntry = (entry: WriteEntry): void => {
    entry.path = rename(entry.path) + (entry.type === 'Directory' ? '/' : '');
    if (entry.type === 'Link') entry.linkpath = rename(entry.linkpath!);
  };
  const options = { prefix, strict: true, maxReadSize: 1 << 20, linkCache: new Map(), onWriteEntry };
  for (const [cwd, paths] of contents) {
    for (const top of paths) for (const path of walk(cwd, top)) yield* new WriteEntry(path, { ...options, cwd });
  }
  yield END_OF_ARCHIVE;
}

/** A run on a volume is laid out as a harvest would, with its journal beside it. */
async function harvested({ runs: [run], labs: [volume] }: Evidence, scratch: string): Promise<string> {
  if (run!.harvested) return run!.folder;
  if (!volume)
    throw new UsageError('NOT_A_RUN', `${run!.folder} is neither harvested nor on its volume: harvest the run first`);
  const { folders, problems } = await harvest(folderSource(volume), { run: run!.run }, scratch);
  if (problems[0]) throw new CaptureError('BAD_COPY', problems[0]);
  // The report must not call a key trusted that was pinned a moment ago.
  rmSync(pinFile(scratch), { force: true });
  return folders[0]!;
}

/** Writes a gzipped tar archive whose one folder is the run, with its report and public keys. */
export async function writeBundle(path: string, output: string, keyFile?: string): Promise<Verification> {
  const evidence = locate(path);
  const run = runIdOf(evidence) ?? '';
  if (evidence.scope !== 'run' || !isRunId(run)) {
    const example = evidence.runs[0] ? `, such as ${evidence.runs[0].folder}` : '';
    throw new UsageError('NOT_A_RUN', `${path} is not a run: give one run's folder${example}`);
  }
  return withScratch(tmpdir(), async (scratch) => {
    const folder = await harvested(evidence, scratch);
    const verification = await writeReport(folder, join(scratch, 'report.html'), keyFile);
    const notes = {
      'README.txt': readme(run, verification),
      'key.pub': verification.keys.map(({ publicKey }) => toPem(publicKey)).join(''),
    };
    for (const [name, text] of Object.entries(notes)) writeFileSync(join(scratch, name), text, { mode: FILE_MODE });
    const entries = archive(run, [
      [scratch, [...Object.keys(notes), 'report.html']],
      [folder, [STATE.sessions, STATE.labs, STATE.mcp]],
    ]);
    await pipeline(entries, createGzip({ level: 1, chunkSize: 1 << 18 }), (bytes) =>
      writeOutputFile(output, evidence, bytes),
    );
    return verification;
  });
}
