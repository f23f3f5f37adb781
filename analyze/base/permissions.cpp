#include "analyze/base/permissions.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace gpuinject::analyze {

void copy_permissions(const std::string& path, const Descriptor& replacement) {
  struct stat old {};
  if (stat(path.c_str(), &old) != 0) return;
  const int file = replacement.number();
  // Only root can give a file away, and only a member can give it to a group.
  const bool has_group = fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  constexpr const char* kAccessList = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), kAccessList, list.data(), list.size());
  if (size > 0) {
    fsetxattr(file, kAccessList, list.data(), size, 0);
  } else {
    fremovexattr(file, kAccessList);
  }
  fchmod(file, old.st_mode & (S_IRWXU | S_IRWXO | (has_group ? S_IRWXG : 0)));
}

}  // namespace gpuinject::analyze
