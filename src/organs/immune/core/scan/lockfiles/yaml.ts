import { Composer, type CST, Parser } from 'yaml';
import { syntaxOf } from '../../../../../protocol/yaml.ts';
import { lineAt, Unreadable } from './entry.ts';

/** About 10 MB of lockfile. The parser needs some 300 bytes for each. */
const MAX_TOKENS = 3_000_000;
const MAX_DEPTH = 100;

function limitedSyntaxOf(text: string): Iterable<CST.Token> {
  const parser = new Parser();
  let tokens = 0;
  return syntaxOf(text, parser, (token) => {
    if (++tokens > MAX_TOKENS) throw new Unreadable(`it has more than ${MAX_TOKENS} tokens of YAML`);
    // No package manager writes one, and resolving them takes quadratic time.
    if (token.startsWith('*')) throw new Unreadable('it has a YAML alias', lineAt(text, parser.offset));
    if (parser.stack.length > MAX_DEPTH)
      throw new Unreadable(`it is nested more than ${MAX_DEPTH} levels deep`, lineAt(text, parser.offset));
    return true;
  });
}

/** Every document of the file, with all scalars as text: the version 1.10 is not the number 1.1. */
export function* yamlDocuments(text: string): Iterable<unknown> {
  // The library reports an error again at each level that it passes.
  let first: Unreadable | undefined;
  function refuse(source: number | number[] | { offset: number }, code: string): never {
    const [offset = 0] = [source].flat().map((at) => (typeof at === 'number' ? at : at.offset));
    const cause = code.toLowerCase().replaceAll('_', ' ');
    first ??= new Unreadable(`it is not valid YAML (${cause})`, lineAt(text, offset));
    throw first;
  }
  let isEmpty = true;
  for (const syntax of limitedSyntaxOf(text)) {
    if (syntax.type === 'error') refuse(syntax, 'unexpected token');
    if (syntax.type !== 'document') continue;
    // Left to itself, it collects every error, with a stack trace for each.
    const composer = new Composer({ schema: 'failsafe', uniqueKeys: false });
    Object.assign(composer, { onError: refuse });
    for (const document of composer.compose([syntax])) {
      for (const { pos, code } of document.errors) refuse(pos, code);
      const value = document.toJS();
      isEmpty &&= !value;
      if (value) yield value;
    }
  }
  if (isEmpty) throw new Unreadable('it is empty');
}
