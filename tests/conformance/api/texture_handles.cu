// Texture and surface objects that never existed, are gone, or are of the other kind.
#include "sections.cuh"

cudaTextureObject_t texture;
cudaSurfaceObject_t surface;
cudaResourceDesc found;

void create_both() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource{cudaResourceTypeArray};
    cudaTextureDesc sampling{};
    CHECK(cudaMallocArray(&resource.res.array.array, &format, 8, 8, cudaArraySurfaceLoadStore));
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
}

void never_existed() {
    create_both();
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaDestroySurfaceObject(0));
    SHOW(cudaGetTextureObjectResourceDesc(&found, 12345));
    SHOW(cudaGetSurfaceObjectResourceDesc(&found, 12345));
    SHOW(cudaDestroyTextureObject(12345));
    SHOW(cudaDestroySurfaceObject(12345));
}

void gone() {
    create_both();
    CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaDestroySurfaceObject(surface));
    SHOW(cudaGetTextureObjectResourceDesc(&found, texture));
    SHOW(cudaGetSurfaceObjectResourceDesc(&found, surface));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroySurfaceObject(surface));
}

void of_the_other_kind() {
    create_both();
    SHOW(cudaGetTextureObjectResourceDesc(&found, surface));
    SHOW(cudaGetSurfaceObjectResourceDesc(&found, texture));
    SHOW(cudaDestroyTextureObject(surface));
    SHOW(cudaDestroySurfaceObject(texture));
}

int main() {
    SECTION(never_existed());
    SECTION(gone());
    SECTION(of_the_other_kind());
}
