import type { Command } from 'commander';
import { diagnose, type Diagnosis } from '../../labs/doctor/diagnose.js';
import { gatherFacts } from '../../labs/doctor/facts.js';
import { printable, printableJson } from '../../base/printable.js';
import { parseSettings } from '../../options/settings.js';

function describe({ findings, records, unchecked }: Diagnosis): string[] {
  return [
    ...findings.flatMap(({ state, check, detail, remedy }) => [
      `${state.padEnd(6)}${check.padEnd(15)}${detail}`,
      ...(remedy ? [`${' '.repeat(21)}fix: ${remedy}`] : []),
    ]),
    '',
    ...Object.entries(records).map(
      ([lab, sources]) => `The ${lab} lab ${sources ? `will record: ${sources.join(', ')}` : 'cannot run here'}.`,
    ),
    ...(unchecked.length > 0 ? [`The compose lab adds ${unchecked.join(' and ')} if the engine's kernel allows.`] : []),
  ];
}

export function define(command: Command): void {
  command
    .option('--json', 'print one JSON object')
    .addHelpText('after', '\nExit status: 0 if either lab can run here, 1 if neither can.')
    .action(async ({ json }: { json?: boolean }) => {
      const diagnosis = diagnose(await gatherFacts(parseSettings(process.env)));
      console.log(json ? printableJson(diagnosis) : describe(diagnosis).map(printable).join('\n'));
      process.exitCode = Object.values(diagnosis.records).some(Boolean) ? 0 : 1;
    });
}
