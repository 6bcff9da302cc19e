//! A client for one prefix of a bucket. Its calls block, and none waits for ever.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{join_all, select};
use futures_util::stream::{self, BoxStream, StreamExt};
use object_store::aws::AmazonS3;
use object_store::{Attribute, Attributes, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::{self, Runtime};
use tokio::time::{sleep, timeout};

use crate::{Address, Error, S3Settings, Secrets};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// The slowest transfer rate that is allowed for. A transfer gets one more second for each so many bytes.
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;
/// How many more timeouts a write may take, if the store is alive. A run that is not sent may be lost with
/// its machine.
const EXTRA_WRITE_TIMEOUTS: u32 = 5;

/// A blocking client for one prefix of a bucket. Use it for one exchange only, since nothing keeps its
/// connections alive between calls.
pub struct Bucket {
    store: AmazonS3,
    address: Address,
    pub(crate) secrets: Secrets,
    timeout: Duration,
    /// The runtime that requests run on. Only `drop` takes it out.
    runtime: Option<Runtime>,
}

/// An object in a listing.
pub(crate) struct ListedObject {
    /// The object's name within the listed folder.
    pub(crate) name: String,
    pub(crate) bytes: u64,
}

impl Bucket {
    pub fn open(address: &Address, access: &S3Settings) -> Result<Self, Error> {
        Self::open_within(address, access, DEFAULT_TIMEOUT)
    }

    /// Opens the bucket with a default `timeout`, which `QA_S3_TIMEOUT` overrules.
    pub fn open_within(address: &Address, access: &S3Settings, timeout: Duration) -> Result<Self, Error> {
        let (timeout, secrets) = (access.timeout()?.unwrap_or(timeout), access.secrets());
        // This fails only if a provider is in place already.
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but is far smaller to build than aws-lc"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let retry = RetryConfig { max_retries: 3, retry_timeout: timeout, ..RetryConfig::default() };
        let store = access.builder(address)?.with_retry(retry).build();
        let store = store.map_err(|error| Error::of_request(&error, &secrets))?;
        let runtime = Some(runtime::Builder::new_current_thread().enable_all().build()?);
        Ok(Self { store, address: address.clone(), secrets, timeout, runtime })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Stores the named `objects` concurrently, and returns the result of each write.
    pub fn put(&self, objects: Vec<(String, Vec<u8>)>) -> Vec<Result<(), Error>> {
        let (count, limit) =
            (objects.len(), self.limit(objects.iter().map(|(_, bytes)| bytes.len() as u64).sum()));
        let writes = join_all(objects.into_iter().map(|(name, bytes)| async move {
            let options = Attributes::from_iter([(Attribute::ContentType, content_type(&name))]).into();
            let path = self.address.join(&name).prefix;
            let write = self.store.put_opts(&path, bytes.into(), options);
            self.within(limit + self.timeout * EXTRA_WRITE_TIMEOUTS, write).await.map(drop)
        }));
        // A store that is cold or busy still answers a small request, if only with a refusal.
        let silence = async {
            sleep(limit - self.timeout / 2).await;
            if timeout(self.timeout / 2, self.store.head(&self.address.join("ping").prefix)).await.is_ok() {
                pending::<()>().await;
            }
            (0..count).map(|_| Err(Error::Silent(limit))).collect()
        };
        self.run(async { select(pin!(writes), pin!(silence)).await.factor_first().0 })
    }

    /// Fetches `objects` concurrently. An object that was removed since it was listed gives `None`.
    pub(crate) fn get(&self, folder: &str, objects: &[&ListedObject]) -> Vec<Result<Option<Vec<u8>>, Error>> {
        let limit = self.limit(objects.iter().map(|object| object.bytes).sum());
        self.run(join_all(objects.iter().map(|object| {
            self.within(limit, async move {
                match self.store.get(&self.address.join(folder).join(&object.name).prefix).await {
                    Err(object_store::Error::NotFound { .. }) => Ok(None),
                    answer => Ok(Some(answer?.bytes().await?.into())),
                }
            })
        })))
    }

    /// Lists the first `most` objects of `folder`, by name.
    pub(crate) fn list(&self, folder: &str, most: usize) -> Result<Vec<ListedObject>, Error> {
        let folder = self.address.join(folder).prefix;
        let objects = self.drain(self.store.list(Some(&folder)).take(most).boxed())?;
        let listed = objects.into_iter().filter_map(|object| {
            let name = object.location.as_ref().strip_prefix(folder.as_ref())?.strip_prefix('/')?;
            Some(ListedObject { name: name.to_owned(), bytes: object.size })
        });
        Ok(listed.collect())
    }

    pub(crate) fn delete<'a>(&self, folder: &str, names: impl Iterator<Item = &'a str>) -> Result<(), Error> {
        let paths: Vec<_> = names.map(|name| Ok(self.address.join(folder).join(name).prefix)).collect();
        self.drain(self.store.delete_stream(stream::iter(paths).boxed())).map(drop)
    }

    fn drain<T>(&self, mut stream: BoxStream<'_, object_store::Result<T>>) -> Result<Vec<T>, Error> {
        self.run(async {
            let mut items = Vec::new();
            while let Some(item) =
                self.within(self.timeout, async { stream.next().await.transpose() }).await?
            {
                items.push(item);
            }
            Ok(items)
        })
    }

    fn limit(&self, bytes: u64) -> Duration {
        self.timeout + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND)
    }

    async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Error> {
        let outcome = timeout(limit, work).await.map_err(|_| Error::Silent(limit))?;
        outcome.map_err(|error| Error::of_request(&error, &self.secrets))
    }

    fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.as_ref().expect("it is there until the drop").block_on(work)
    }
}

impl Drop for Bucket {
    /// Shuts the runtime down in the background. A plain drop would wait for a name server that does not
    /// answer.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The content type for an object's name. With the right type, a browser shows a report instead of saving it.
fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "gz" => "application/gzip",
        "html" => "text/html; charset=utf-8",
        "json" => "application/json",
        "svg" => "image/svg+xml",
        "xml" => "application/xml",
        _ => "text/plain; charset=utf-8",
    }
}
