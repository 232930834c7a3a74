// The server does nothing twice for one id. So a request keeps its id, through a reload too, until it is known to
// have arrived. After that the same request is meant anew, and gets another.

const PREFIX = "request:";

export function idFor(request) {
  // As the server makes a run's id.
  const fresh = [...crypto.getRandomValues(new Uint8Array(5))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return (sessionStorage[PREFIX + fingerprint(JSON.stringify(request))] ??= fresh);
}

export function settle(id) {
  for (const [key, value] of Object.entries(sessionStorage)) {
    if (key.startsWith(PREFIX) && value === id) sessionStorage.removeItem(key);
  }
}

// Uploads are too large to keep, and a page served over plain HTTP has no `crypto.subtle`.
function fingerprint(text) {
  let low = 1, high = 2;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul((high ^ (high >>> 15)) + low, 0x5bd1e995);
  }
  return [text.length, low, high].join();
}

// Whoever sees a run's page knows that it has started.
settle(location.pathname.match(/^\/runs\/([^/]+)/)?.[1]);
