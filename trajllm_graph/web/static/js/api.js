// Calls to the server. A refusal becomes an Error with the server's own message.

export class Refusal extends Error {}

export async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal("The server cannot be reached.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? `The server answered ${response.status}.`);
}

export const get = async (path) => (await call(path)).json();

export async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await call(path, { method, headers, body: JSON.stringify(body) })).json();
}

/** A function that passes on a promise's result only if it has not been given a later one since. */
export function latestOnly() {
  let latest;
  return (promise) => {
    latest = promise;
    return new Promise((resolve, reject) => {
      promise.then(
        (result) => latest === promise && resolve(result),
        (error) => latest === promise && reject(error),
      );
    });
  };
}
