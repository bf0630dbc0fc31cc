import { UsageError } from '../../../base/errors.js';
import { isId } from '../../../evidence/layout.js';
import { locate } from '../../../evidence/locate.js';
import { sha256 } from '../../../evidence/signature.js';
import { runIdOf, Subject } from '../../model/subject.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, own, words } from '../../redact/words.js';
import { isTerminal, writeOut } from '../output.js';
import { Review } from '../review.js';
import { canonical } from './graph.js';
import { Projection } from './projection.js';

function* list(values: Iterable<Redacted>): Generator<Redacted> {
  let separator = own('');
  yield own('[');
  for (const value of values) {
    yield words`${separator}${value}`;
    separator = own(',');
  }
  yield own(']');
}

/** APTL's projection of one run, as the pieces of one RFC 8785 text. */
function* pieces(review: Review): Generator<Redacted> {
  const id = runIdOf(review.subject.evidence)!;
  const shown = review.redactor.text(id);
  // APTL's own projection calls the run's node by the run's id, and the two join there.
  const runId = isId(id) && shown === id ? shown : code(`run-${sha256(id).slice(0, 16)}`);
  const { graph } = new Projection(review, runId);

  // The lists can outgrow memory, so the outer object is written here, with its members in RFC 8785's order.
  yield own('{"clock_contexts":');
  yield* list([...graph.clocks.keys()].sort().map((ref) => canonical(graph.clocks.get(ref))));
  yield words`,"disclosures":${canonical([...graph.disclosures].sort())},"edges":`;
  yield* list(graph.sortedEdges());
  yield own(',"nodes":');
  yield* list(graph.sortedNodes());
  yield words`,"run_id":${canonical(runId)},"schema_version":"aptl-correlation/v1"}`;
  // The canonical text has no final newline, and a file or a hash should get exactly that text.
  if (isTerminal()) yield own('\n');
}

export async function printProjection(path: string): Promise<void> {
  const evidence = locate(path);
  if (evidence.runs.length !== 1 || evidence.layout === 'session') {
    const example = evidence.runs[0] ? `, such as ${evidence.runs[0].folder}` : '';
    throw new UsageError('NOT_A_RUN', `${path} is not one run: give a run's folder${example}`);
  }
  const review = new Review(await Subject.open(evidence));
  await writeOut({ text: pieces(review) });
  review.warnIfAltered();
}
