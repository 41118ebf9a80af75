package server;

import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Without its native library Hadoop runs chmod for every new file, which an installed one does not pay for. */
public final class ForklessFileSystem extends LocalFileSystem {
  public ForklessFileSystem() {
    super(new RawLocalFileSystem() {
      @Override
      public void setPermission(Path path, FsPermission permission) {
        // The scratch folder is private already.
      }
    });
  }
}
