import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { imageContext } from '../local/package.js';
import { say } from '../local/say.js';
import { VERSION } from '../../base/version.js';
import { readVariable } from '../../options/variables.js';

const IMAGE = 'aptl-capture';
const ERROR_LINES = 15;

async function imageId(): Promise<string | undefined> {
  const { failed, stdout } = await execa('docker', ['image', 'inspect', '--format', '{{.Id}}', IMAGE], {
    reject: false,
  });
  return failed ? undefined : stdout;
}

/** The steps that run in the container, and their answers, differ between versions. */
async function isThisVersion(id: string): Promise<boolean> {
  const { stdout } = await execa('docker', ['run', '--rm', '--network=none', id, '--version'], { reject: false });
  return stdout === VERSION;
}

async function build(): Promise<void> {
  say(`building the image ${IMAGE} (once; it takes a few minutes)`);
  const [network, nodeImage] = ['BUILD_NETWORK', 'NODE_IMAGE'].map((name) => readVariable(name));
  const options = [
    ...(network ? [`--network=${network}`] : []),
    ...(nodeImage ? [`--build-arg=NODE_IMAGE=${nodeImage}`] : []),
  ];
  const args = ['build', '--target=capture', `--tag=${IMAGE}`, '--file=compose/Dockerfile', ...options, '-'];
  const { failed, all } = await execa('docker', args, { input: imageContext(), all: true, reject: false });
  if (!failed) return;
  for (const line of all.split('\n').slice(-ERROR_LINES)) say(`  ${line}`);
  throw new CaptureError('IMAGE_BUILD_FAILED', `cannot build the image ${IMAGE}: see the engine's messages above`);
}

/** Gives the id of the recorder's image, which it builds if it is missing or of another version. */
export async function ensureImage(): Promise<string> {
  const id = await imageId();
  if (id && (await isThisVersion(id))) return id;
  await build();
  return (await imageId())!;
}
