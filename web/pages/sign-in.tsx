import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Failure, failureOf } from '../../src/protocol/errors.ts';
import { signInWithToken } from '../api.ts';
import { Problem } from '../parts/layout.tsx';

export function SignInPage({ refusal }: { refusal?: Failure }): VNode {
  const [token, setToken] = useState('');
  const [error = refusal, setError] = useState<Failure>();
  function submit(event: Event): void {
    event.preventDefault();
    signInWithToken(token.trim()).catch((thrown) => setError({ ...failureOf(thrown), hint: undefined }));
  }
  return (
    <main class="sign-in">
      <form class="card padded" onSubmit={submit}>
        <img src="icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to the Ops Center</h1>
        <p>
          Run <code>autonomic ui</code> where Autonomic runs, and it opens this page signed in.
        </p>
        <label>
          Or paste the token, from <code>run/token</code> in the home folder
          <input
            type="password"
            autocomplete="off"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        {error && <Problem error={error} />}
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
