import t from 'tap';
import { needs } from '../fixtures/prerequisites.js';
import { checkRecording } from './fixtures/checks.js';
import { recordHere } from './fixtures/kit.js';
import { nodeBinary } from './fixtures/node.js';

// The first is the oldest that package.json allows.
for (const version of ['20.19.0', '20', '22', '24']) {
  t.test(`Node ${version}`, needs('lab', 'npm', 'ssh'), async (t) => {
    const node = await nodeBinary(version);
    await checkRecording(t, await recordHere(t, { node }), { node: new RegExp(`^v${version}\\b`) });
  });
}
