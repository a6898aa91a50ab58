import { AutonomicError, type Problem, refusal } from './errors.ts';
import type { Checked } from './validation.ts';

const PROBLEMS_SHOWN = 20;

/** Refuses a file that has any problem, and names the first few. */
export function refuseLines(problems: Problem[]): void {
  if (problems.length > 0) throw refusal('invalid_input', problems.slice(0, PROBLEMS_SHOWN));
}

/** Reads each line that is not blank, or refuses the whole file. `items` is what its lines are called. */
export function readJsonLines<Item>(
  content: string,
  { file, most, items }: { file: string; most: number; items: string },
  readLine: (text: string) => Checked<Item>,
): (Item & { number: number })[] {
  const lines: (Item & { number: number })[] = [];
  const problems: Problem[] = [];
  for (const [index, text] of content.split(/\r\n?|\n/).entries()) {
    if (text.trim() === '') continue;
    const { value, faults = [] } = readLine(text.trim());
    if (value) lines.push({ ...value, number: index + 1 });
    for (const { path, ...fault } of faults)
      problems.push({ file, line: index + 1, path: path.join('.') || undefined, ...fault });
    if (problems.length >= PROBLEMS_SHOWN) break;
    if (lines.length > most)
      throw new AutonomicError('invalid_input', `${file} has more than the limit of ${most} ${items}`);
  }
  refuseLines(problems);
  return lines;
}
